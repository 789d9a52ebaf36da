"""Text through a sentence encoder, cached on disk, and optionally first tuned to find each node's neighbours.

The tuning is the idea behind GIANT (Chien et al., ICLR 2022), as a contrastive loss on the encoder's last layers.
"""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
import xxhash
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from graphken.core.cells import as_text
from graphken.core.method import State
from graphken.errors import InputError, reason_of
from graphken.nn.networks.contrastive import similarities
from graphken.nn.networks.training import train
from graphken.nn.ops.seeds import seeded
from graphken.runtime import checkpoints, devices, progress, sweeps, workspace

TEXTS_AT_ONCE = 512
PAIRS, TEMPERATURE, LEARNING_RATE = 32, 0.05, 1e-4
TUNED_SHARE = 1 / 3  # of the encoder's tensors, from the end


@dataclass(eq=False)
class SentenceEncoder:
    name: str
    tuning_steps: int
    seed: int

    def __call__(self, column: pd.Series, edges: sparse.csr_array, learned: State) -> np.ndarray:
        if not isinstance(self.tuning_steps, Integral) or self.tuning_steps < 0:
            raise InputError(f"--tune-text must be a whole number from 0, not {self.tuning_steps!r}.")
        texts, (model, original, mark) = as_text(column).fill_null(""), self._loaded
        if learned.setdefault("encoder", mark) != mark:
            raise InputError(f"The weights of {self.name!r} are not those that the model was fitted with. Fit again.")
        model.load_state_dict(original, strict=False)
        if "tuned" not in learned:
            learned["tuned"] = self._tuned(model, texts, edges) if self.tuning_steps else {}
        model.load_state_dict({name: torch.tensor(values) for name, values in learned["tuned"].items()}, strict=False)
        return _embedded(model, texts, checkpoints.fingerprint([mark, learned["tuned"], model.max_seq_length]))

    @cached_property
    def _loaded(self) -> tuple[Any, dict[str, Tensor], int]:
        """The encoder, a copy of the tensors that tuning changes, and a fingerprint of all its weights."""
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise InputError("--text-encoder needs an extra. Install it with: pip install 'graphken[text]'") from error
        try:
            model = SentenceTransformer(
                str(self.name), device=devices.name(), model_kwargs={"use_safetensors": True}
            ).float()
        except Exception as error:
            raise InputError(
                f"Cannot load the text encoder {self.name!r}: {reason_of(error)}. Name a "
                "sentence-transformers model or folder with safetensors weights."
            ) from error
        tensors = list(model.named_parameters())
        last = {name: values.detach().clone() for name, values in tensors[-int(TUNED_SHARE * len(tensors) + 1) :]}
        return model, last, checkpoints.fingerprint([values.numpy(force=True) for _, values in tensors])

    def _tuned(self, model: Any, texts: Any, edges: sparse.csr_array) -> State:
        """Each text must pick out its neighbour's from a batch of others. No labels are used."""
        rng, tuned = np.random.default_rng(self.seed), self._loaded[1]
        if not len(linked := np.flatnonzero(np.diff(edges.indptr))):
            raise InputError("--tune-text needs edges between the nodes that have the text.")
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(name in tuned)

        def loss(_: int) -> Tensor:
            nodes = rng.choice(linked, min(PAIRS, len(linked)), replace=False)
            others = edges.indices[rng.integers(edges.indptr[nodes], edges.indptr[nodes + 1])]
            first, second = (
                model(_tokens(model, texts.take(rows).to_pylist()))["sentence_embedding"] for rows in (nodes, others)
            )
            return functional.cross_entropy(similarities(first, second, TEMPERATURE), torch.arange(len(nodes)))

        with seeded(rng):
            train(model, loss, epochs=self.tuning_steps, learning_rate=LEARNING_RATE, weight_decay=0.0, anneal=True)
        return {name: values.numpy(force=True).copy() for name, values in model.named_parameters() if name in tuned}


def _tokens(model: Any, texts: list[str]) -> dict[str, Any]:
    return {
        name: part.to(model.device) if isinstance(part, Tensor) else part
        for name, part in model.preprocess(texts).items()
    }


def _embedded(model: Any, texts: Any, mark: int) -> np.ndarray:
    """Every vector is read back from the cache, so a first run and a later one agree."""
    folder, out = workspace.cache_folder() / "text", None
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(folder / f"{mark:016x}.sqlite", timeout=600)) as cache:
            cache.execute("create table if not exists vectors (text blob primary key, vector blob)")
            for block in progress.steps(sweeps.blocks(len(texts), TEXTS_AT_ONCE), "Encoding text"):
                vectors = _looked_up(cache, model, texts[block].to_pylist())
                out = workspace.empty((len(texts), vectors.shape[1]), np.float32) if out is None else out
                workspace.write(out, block.start, vectors)
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"Cannot use the cache in {folder}: {error}. Delete it, or set GRAPHKEN_CACHE to another folder."
        ) from error
    return out  # type: ignore[return-value]


def _looked_up(cache: sqlite3.Connection, model: Any, texts: list[str]) -> np.ndarray:
    keys = [xxhash.xxh3_128_digest(text.encode()) for text in texts]
    found = dict(cache.execute(f"select * from vectors where text in ({','.join('?' * len(keys))})", keys))
    if absent := {key: text for key, text in zip(keys, texts, strict=True) if key not in found}:
        vectors = model.encode(list(absent.values()), normalize_embeddings=True, show_progress_bar=False)
        made = {key: vector.astype(np.float16).tobytes() for key, vector in zip(absent, vectors, strict=True)}
        with cache:
            cache.executemany("insert or ignore into vectors values (?, ?)", made.items())
        found |= made
    return np.frombuffer(b"".join(found[key] for key in keys), np.float16).reshape(len(keys), -1)
