"""Text through a sentence encoder, optionally first tuned to find each node's neighbours.

The tuning is the idea behind GIANT (Chien et al., ICLR 2022), as a contrastive loss on the encoder's last layers.
"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional

from graphken.core.cells import as_text
from graphken.errors import InputError, reason_of
from graphken.features.nodes.blocks import Tuning
from graphken.nn.networks.contrastive import similarities
from graphken.nn.networks.text_cache import cached_embeddings
from graphken.nn.networks.training import Weights, train
from graphken.nn.ops.seeds import seeded
from graphken.runtime import checkpoints, devices

PAIRS = 32  # of linked texts in a batch
TEMPERATURE = 0.05  # of the contrastive loss
LEARNING_RATE = 1e-4
TUNED_SHARE = 1 / 3  # of the encoder's tensors, from the end


class Loaded(NamedTuple):
    model: Any
    untuned: dict[str, Tensor]  # copies of the tensors that tuning changes
    fingerprint: int  # of all its weights


@dataclass(eq=False)
class SentenceEncoder:
    """A `TextEncoder`. One loaded model serves every column, each with its own tuning."""

    name: str
    tuning_steps: int
    seed: int

    def fit(self, column: pd.Series, edges: sparse.csr_array) -> Tuning:
        if not isinstance(self.tuning_steps, Integral) or self.tuning_steps < 0:
            raise InputError(f"--tune-text must be a whole number from 0, not {self.tuning_steps!r}.")
        tensors = self._tuned(as_text(column).fill_null(""), edges) if self.tuning_steps else {}
        return Tuning(self._loaded.fingerprint, tensors)

    def transform(self, column: pd.Series, tuning: Tuning) -> np.ndarray:
        if tuning.fingerprint != self._loaded.fingerprint:
            raise InputError(f"The weights of {self.name!r} are not those that the model was fitted with. Fit again.")
        model = self._with_weights(tuning.tensors)

        def embed(texts: list[str]) -> np.ndarray:
            return model.encode(texts, normalize_embeddings=True, show_progress_bar=False)

        fingerprint = checkpoints.fingerprint([tuning.fingerprint, tuning.tensors, model.max_seq_length])
        return cached_embeddings(embed, as_text(column).fill_null(""), fingerprint)

    def _with_weights(self, tuned: Weights) -> Any:
        tensors = self._loaded.untuned | {name: torch.tensor(values) for name, values in tuned.items()}
        self._loaded.model.load_state_dict(tensors, strict=False)
        return self._loaded.model

    @cached_property
    def _loaded(self) -> Loaded:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise InputError("--text-encoder needs an extra. Install it with: pip install 'graphken[text]'") from error
        try:
            model = SentenceTransformer(str(self.name), device=devices.name(), model_kwargs={"use_safetensors": True})
        except Exception as error:
            raise InputError(
                f"Cannot load the text encoder {self.name!r}: {reason_of(error)}. Name a "
                "sentence-transformers model or folder with safetensors weights."
            ) from error
        tensors = list(model.float().named_parameters())
        tuned_count = int(TUNED_SHARE * len(tensors) + 1)
        untuned = {name: values.detach().clone() for name, values in tensors[-tuned_count:]}
        return Loaded(model, untuned, checkpoints.fingerprint([values.numpy(force=True) for _, values in tensors]))

    def _tuned(self, texts: pa.Array, edges: sparse.csr_array) -> Weights:
        """Each text must pick out its neighbour's from a batch of others. No labels are used."""
        model = self._with_weights({})
        linked = np.flatnonzero(np.diff(edges.indptr))
        if not len(linked):
            raise InputError("--tune-text needs edges between the nodes that have the text.")
        for name, parameter in model.named_parameters():
            parameter.requires_grad_(name in self._loaded.untuned)
        rng = np.random.default_rng(self.seed)

        def embedded(rows: np.ndarray) -> Tensor:
            tokens = model.preprocess(texts.take(rows).to_pylist())
            on_device = {name: part.to(model.device) for name, part in tokens.items() if isinstance(part, Tensor)}
            return model({**tokens, **on_device})["sentence_embedding"]

        def loss(_: int) -> Tensor:
            nodes = rng.choice(linked, min(PAIRS, len(linked)), replace=False)
            neighbours = edges.indices[rng.integers(edges.indptr[nodes], edges.indptr[nodes + 1])]
            logits = similarities(embedded(nodes), embedded(neighbours), TEMPERATURE)
            return functional.cross_entropy(logits, torch.arange(len(nodes)))

        with seeded(rng):
            train(model, loss, epochs=self.tuning_steps, learning_rate=LEARNING_RATE, weight_decay=0.0, anneal=True)
        tuned = ((name, values) for name, values in model.named_parameters() if values.requires_grad)
        return {name: values.numpy(force=True).copy() for name, values in tuned}
