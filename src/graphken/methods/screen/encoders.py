"""A frozen encoder together with its graphs: the user's own, or one of the four that the AAGOD paper trains."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from graphken.core.method import TrainingLabels
from graphken.core.packed import runs
from graphken.errors import InputError
from graphken.methods.screen import ppgn
from graphken.nn.networks.batch import Batch, balanced_loss, batch_size
from graphken.nn.networks.contrastive import pretrain
from graphken.nn.networks.graph_encoders import EmbeddingGIN
from graphken.nn.networks.training import train
from graphken.nn.ops.seeds import seeded

EncoderKind = Literal["graphcl", "joao", "gin", "ppgn"]
SUPERVISED = ("gin", "ppgn")  # the kinds that are trained on labels

NODES_AT_ONCE = 2**12  # when embedding
TRAINING_NODES = 2**13  # the most in a batch, on average
TRAINING_GRAPHS = 128  # in a batch
PPGN_TRAINING_GRAPHS = 32  # fewer, since it holds a table of node pairs for each
SUPERVISED_LEARNING_RATE = 1e-3


class Run(NamedTuple):
    """Some graphs as one batch."""

    ends: Tensor  # of the edges, as in PyG's edge_index
    starts: np.ndarray  # each graph's first node
    embed: Callable[[Tensor | None], tuple[Tensor, Tensor]]  # from weights of those edges

    def node_embeddings(self) -> Tensor:
        return self.embed(None)[0]

    def graph_embeddings(self, edge_weights: Tensor | None = None) -> Tensor:
        return self.embed(edge_weights)[1]


class Encoded(Protocol):
    """Graphs, with an encoder that can run on any of them."""

    def __len__(self) -> int: ...

    @property
    def sizes(self) -> np.ndarray: ...

    def run(self, rows: np.ndarray) -> Run: ...


@dataclass(frozen=True, eq=False)
class NetworkEncoded:
    """The encoder is one of the four."""

    network: Any
    sizes: np.ndarray
    take: Callable[[np.ndarray], Batch]

    def __len__(self) -> int:
        return len(self.sizes)

    def run(self, rows: np.ndarray) -> Run:
        batch = self.take(rows)
        return Run(batch.ends, batch.graphs.starts, partial(self.network.embed, batch))


def embeddings(encoded: Encoded, rows: np.ndarray, weigh_edges: Callable[[Run], Tensor] | None = None) -> np.ndarray:
    parts = []
    with torch.no_grad():
        for run in map(encoded.run, runs(encoded.sizes, rows, NODES_AT_ONCE)):
            parts.append(run.graph_embeddings(None if weigh_edges is None else weigh_edges(run)))
    joined = torch.cat(parts)
    if not joined.isfinite().all():
        raise InputError("The model gave NaN or infinite embeddings. Check its weights and the graphs' features.")
    return joined.float().numpy(force=True)


def network_of(kind: EncoderKind, inputs: int, classes: int) -> Any:
    if kind == "ppgn":
        return ppgn.PPGN(inputs, classes)
    return EmbeddingGIN(inputs, classes=classes if kind == "gin" else None)


def check_sizes(kind: EncoderKind, sizes: np.ndarray) -> None:
    if kind == "ppgn" and sizes.max() > ppgn.MAX_NODES:
        raise InputError(
            f"A graph has {sizes.max():,} nodes, and PPGN's limit is {ppgn.MAX_NODES}. Choose another encoder."
        )


def trained(
    kind: EncoderKind,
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
    graph_count = batch_size(sizes, PPGN_TRAINING_GRAPHS if kind == "ppgn" else TRAINING_GRAPHS, TRAINING_NODES)

    def supervised_loss(_: int) -> Tensor:
        return balanced_loss(lambda rows: network(take(rows)), labels, graph_count, rng)

    def random_batch() -> Batch:
        return take(rng.permutation(len(sizes))[:graph_count])

    with seeded(rng):
        network = network_of(kind, take(np.arange(1)).x.shape[1], labels.class_count)
        if kind in SUPERVISED:
            train(network, supervised_loss, epochs=steps, learning_rate=SUPERVISED_LEARNING_RATE, weight_decay=0.0)
        else:
            pretrain(network, random_batch, steps, rng, learn_views=kind == "joao")
    return network.requires_grad_(False)
