"""A frozen encoder together with its graphs: the user's own, or one of the four that the AAGOD paper trains."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from graphken.core.method import TrainingLabels
from graphken.core.packed import runs
from graphken.errors import InputError
from graphken.methods.screen import SUPERVISED, ppgn
from graphken.nn.networks.batch import Batch, balanced_loss, batch_size
from graphken.nn.networks.contrastive import pretrain
from graphken.nn.networks.graph_encoders import EmbeddingGIN
from graphken.nn.networks.training import train
from graphken.nn.ops.seeds import seeded


class Run(NamedTuple):
    """Some graphs as one batch. `embed(weights)` gives the nodes' and graphs' embeddings; weights follow `ends`."""

    ends: Tensor
    starts: np.ndarray
    embed: Callable[[Tensor | None], tuple[Tensor, Tensor]]


class Encoded(Protocol):
    def __len__(self) -> int: ...

    @property
    def sizes(self) -> np.ndarray: ...

    def run(self, rows: np.ndarray) -> Run: ...


@dataclass(frozen=True, eq=False)
class OwnEncoded:
    network: Any
    sizes: np.ndarray
    take: Callable[[np.ndarray], Batch]

    def __len__(self) -> int:
        return len(self.sizes)

    def run(self, rows: np.ndarray) -> Run:
        batch = self.take(rows)
        return Run(batch.ends, batch.graphs.starts, lambda weights: self.network.embed(batch, weights))


def embeddings(
    encoded: Encoded, rows: np.ndarray, weigh: Callable[[Run], Tensor | None] = lambda _: None
) -> np.ndarray:
    with torch.no_grad():
        found = torch.cat([run.embed(weigh(run))[1] for run in map(encoded.run, runs(encoded.sizes, rows, 2**12))])
    if not found.isfinite().all():
        raise InputError("The model gave NaN or infinite embeddings. Check its weights and the graphs' features.")
    return found.float().numpy(force=True)


def network_of(kind: str, inputs: int, classes: int) -> Any:
    return (
        ppgn.PPGN(inputs, classes)
        if kind == "ppgn"
        else EmbeddingGIN(inputs, classes=classes if kind == "gin" else None)
    )


def check_sizes(kind: str, sizes: np.ndarray) -> None:
    if kind == "ppgn" and sizes.max() > ppgn.MAX_NODES:
        raise InputError(
            f"A graph has {sizes.max():,} nodes, and PPGN's limit is {ppgn.MAX_NODES}. Choose another encoder."
        )


def trained(
    kind: str,
    sizes: np.ndarray,
    take: Callable[[np.ndarray], Batch],
    labels: TrainingLabels,
    steps: int,
    rng: np.random.Generator,
) -> Any:
    """GraphCL and JOAO learn from all the graphs, and the other two from the labelled ones."""
    if kind in SUPERVISED and labels.class_count < 2:
        raise InputError(
            f"The encoder {kind} needs known graphs with labels of two classes. Pass --label, or set encoder=graphcl."
        )
    count = batch_size(sizes, 32 if kind == "ppgn" else 128, 2**13)

    def loss(_: int) -> Tensor:
        return balanced_loss(lambda drawn: network(take(drawn)), labels, count, rng)

    with seeded(rng):
        network = network_of(kind, take(np.arange(1)).x.shape[1], labels.class_count)
        if kind in SUPERVISED:
            train(network, loss, epochs=steps, learning_rate=1e-3, weight_decay=0.0)
        else:
            pretrain(network, lambda: take(rng.permutation(len(sizes))[:count]), steps, rng, learn_views=kind == "joao")
    return network.requires_grad_(False)
