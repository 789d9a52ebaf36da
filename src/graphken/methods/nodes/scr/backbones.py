"""Node networks behind one interface, so that a way of training is written once for all of them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from graphken.core.encoded import EncodedGraph
from graphken.features.nodes.hops import Hops
from graphken.features.nodes.stored import Stored
from graphken.methods.nodes.neural import NetworkInput
from graphken.methods.nodes.scr import sampling
from graphken.methods.nodes.scr.hop_models import Sizes, hop_model
from graphken.nn.networks.backbones import backbone
from graphken.nn.networks.training import Weights, restored

HopModelName = Literal["gamlp", "gamlp-jk", "gamlp-deep", "sagn", "sign", "mlp"]
SampledName = Literal["sage", "cluster", "saint"]  # GraphSAGE's layers, each with a way to draw batches
BackboneName = Literal[HopModelName, SampledName, "gcn", "gat", "gatv2", "supergat", "oodgat"]
ON_HOPS = get_args(HopModelName)
SAMPLED = get_args(SampledName)

HEADS = 4  # of the backbones that attend
PARTS_PER_BATCH = 8  # ClusterGCN's
FEWEST_SUBGRAPHS = 2  # in an epoch
ROWS_AT_ONCE = 2**12  # outside training

Arguments = tuple[Any, ...]  # of a network, which returns logits and a hidden layer
Outputs = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # from rows to their logits and hidden layer


class Batch(NamedTuple):
    places: np.ndarray  # among the epoch's rows
    arguments: Callable[[np.ndarray], Arguments]  # for some of the rows at those places


@dataclass(eq=False)
class Backbone(ABC):
    name: str
    sizes: Sizes
    hops: Hops
    batch_size: int

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def batches(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[Batch]:
        """One epoch of training on these rows."""

    @abstractmethod
    def outputs(self, network: nn.Module, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logits and the hidden layer, in evaluation mode and without sampling."""

    def fitted(self, weights: Weights) -> Outputs:
        return partial(self.outputs, restored(self.network, weights))

    def _shuffled_places(self, count: int, rng: np.random.Generator) -> list[np.ndarray]:
        return np.array_split(rng.permutation(count), math.ceil(count / self.batch_size))


@dataclass(eq=False)
class OnHops(Backbone):
    """A network on features that were averaged beforehand. A batch is any set of rows."""

    label_hops: list[Stored]

    def network(self) -> nn.Module:
        return hop_model(self.name, self.sizes, len(self._subsets))

    def batches(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[Batch]:
        for places in self._shuffled_places(len(rows), rng):
            yield Batch(places, self._arguments)

    def outputs(self, network: nn.Module, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        network.eval()
        blocks = np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE))
        with torch.no_grad():
            logits, hidden = zip(*(network(*self._arguments(block)) for block in blocks), strict=True)
        return torch.cat(logits).numpy(force=True), torch.cat(hidden).numpy(force=True)

    @property
    def _subsets(self) -> list[list[Stored]]:
        """Hop 0 is the same in all, so a network that sees no other needs only one."""
        return self.hops.features[:1] if self.sizes.hops == 1 else self.hops.features

    def _arguments(self, rows: np.ndarray) -> Arguments:
        features = np.array([[hop[rows] for hop in subset[: self.sizes.hops]] for subset in self._subsets])
        labels = np.array([hop[rows] for hop in self.label_hops])
        return torch.as_tensor(features), torch.as_tensor(labels)


class SomeRows(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor, graph: Any, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        logits, hidden = self.network(x, graph)
        return logits[rows], hidden[rows]


@dataclass(eq=False)
class OnGraph(Backbone):
    """Two layers of message passing, on the whole graph in memory or, in training, on a sampled part of it."""

    heads: int
    whole_graph: Arguments = field(init=False)

    def __post_init__(self) -> None:
        self.whole_graph = self._features_and_graph(slice(0, self.hops.graph.node_count), self._edges)

    def network(self) -> nn.Module:
        sizes = self.sizes
        heads = 1 if self._layer_name in ("sage", "gcn") else self.heads
        width = max(1, sizes.width // heads)
        return SomeRows(
            backbone(self._layer_name, sizes.inputs, sizes.classes, width, heads, sizes.dropout, sizes.hop_dropout)
        )

    def batches(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[Batch]:
        if self.name == "sage":
            for places in self._shuffled_places(len(rows), rng):
                yield Batch(places, partial(self._on_neighbourhood, int(rng.integers(2**62))))
        elif self.name == "cluster":
            yield from self._within(sampling.unions_of_parts(self._parts, self._subgraph_count, rng), rows)
        elif self.name == "saint":
            yield from self._within(sampling.random_walks(self._edges, self._subgraph_count, rng), rows)
        else:
            yield Batch(np.arange(len(rows)), self._on_whole_graph)

    def outputs(self, network: nn.Module, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        network.eval()
        with torch.no_grad():
            logits, hidden = network(*self._on_whole_graph(rows))
        return logits.numpy(force=True), hidden.numpy(force=True)

    def fitted(self, weights: Weights) -> Outputs:
        """One pass serves all blocks of rows."""
        logits, hidden = super().fitted(weights)(np.arange(self.hops.graph.node_count))
        return lambda rows: (logits[rows], hidden[rows])

    @property
    def _edges(self) -> sparse.csr_array:
        return self.hops.graph.adjacency

    @property
    def _layer_name(self) -> str:
        return "sage" if self.name in SAMPLED else self.name

    @property
    def _subgraph_count(self) -> int:
        return max(FEWEST_SUBGRAPHS, self.hops.graph.node_count // self.batch_size)

    @cached_property
    def _parts(self) -> np.ndarray:
        return sampling.partition(self._edges, self._subgraph_count * PARTS_PER_BATCH)

    def _within(self, subgraphs: Iterator[np.ndarray], rows: np.ndarray) -> Iterator[Batch]:
        for nodes in subgraphs:
            places = np.flatnonzero(np.isin(rows, nodes))
            if len(places):
                yield Batch(places, partial(self._on_subgraph, nodes))

    def _on_whole_graph(self, rows: np.ndarray) -> Arguments:
        return *self.whole_graph, rows

    def _on_subgraph(self, nodes: np.ndarray, rows: np.ndarray) -> Arguments:
        return *self._features_and_graph(nodes, self._edges[nodes][:, nodes]), np.searchsorted(nodes, rows)

    def _on_neighbourhood(self, seed: int, rows: np.ndarray) -> Arguments:
        nodes, edges = sampling.neighbourhood(self._edges, rows, np.random.default_rng(seed))
        return *self._features_and_graph(nodes, edges), np.searchsorted(nodes, rows)

    def _features_and_graph(self, nodes: slice | np.ndarray, edges: sparse.csr_array) -> Arguments:
        graph = NetworkInput(EncodedGraph({}, edges)).graph_for(self._layer_name)
        return torch.as_tensor(self.hops.unsmoothed[nodes]), graph
