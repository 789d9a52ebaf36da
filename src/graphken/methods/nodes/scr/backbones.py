"""Node networks behind one interface, so that a way of training is written once for all of them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from torch import Tensor, nn

from graphken.core.encoded import EncodedGraph
from graphken.features.nodes.hops import Hops
from graphken.features.nodes.walks import Stored
from graphken.methods.nodes.neural import NetworkInput
from graphken.methods.nodes.scr.hop_models import Sizes, hop_model
from graphken.nn.networks.backbones import backbone

ON_HOPS = ("mlp", "sign", "sagn", "gamlp", "gamlp-jk", "gamlp-deep")
SAMPLED = ("sage", "cluster", "saint")
FAN_OUT, WALK_LENGTH, PARTS_PER_BATCH, HEADS = 10, 2, 8, 4
ROWS_AT_ONCE = 2**12


@dataclass(eq=False)
class OnHops:
    """A batch is any set of rows."""

    name: str
    sizes: Sizes
    prepared: Hops
    batch: int
    labels: list[Stored] = field(default_factory=list)

    def network(self) -> nn.Module:
        return hop_model(self.name, self.sizes, len(self._subsets))

    @property
    def _subsets(self) -> list[list[Stored]]:
        return self.prepared.features[: 1 if self.sizes.hops == 1 else None]

    def batches(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Any]]:
        """An epoch: places among `rows`, each time with whatever `inputs` needs to know of that batch."""
        for places in np.array_split(rng.permutation(len(rows)), -(-len(rows) // self.batch)):
            yield places, int(rng.integers(2**62))

    def inputs(self, rows: np.ndarray, drawn: Any = None) -> tuple[Any, ...]:
        """The network's arguments for these rows. Without `drawn`, nothing is sampled."""
        hops = np.array([[hop[rows] for hop in subset[: self.sizes.hops]] for subset in self._subsets])
        return torch.as_tensor(hops), torch.as_tensor(np.array([hop[rows] for hop in self.labels]))

    def outputs(self, network: nn.Module, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Logits and the hidden layer, in evaluation mode."""
        network.eval()
        with torch.no_grad():
            found = [
                network(*self.inputs(part)) for part in np.split(rows, range(ROWS_AT_ONCE, len(rows), ROWS_AT_ONCE))
            ]
        logits, hidden = (torch.cat(column).numpy(force=True) for column in zip(*found, strict=True))
        return logits, hidden


class SomeRows(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor, graph: Any, rows: np.ndarray) -> tuple[Tensor, Tensor]:
        logits, hidden = self.network(x, graph)
        return logits[rows], hidden[rows]


@dataclass(eq=False)
class OnGraph(OnHops):
    """Two layers of message passing, on the whole graph in memory or, in training, on a sampled part of it."""

    whole: tuple[Tensor, Any] = field(init=False)
    parts: np.ndarray | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.whole = self._arguments(slice(0, len(self.prepared.walk)), self.edges)

    @property
    def edges(self) -> sparse.csr_array:
        return self.prepared.graph.adjacency

    def network(self) -> nn.Module:
        name, heads = "sage" if self.name in SAMPLED else self.name, 1 if self.name in (*SAMPLED, "gcn") else HEADS
        inputs, classes, *_, width, _, dropout, _, attention_dropout, _ = self.sizes
        return SomeRows(backbone(name, inputs, classes, max(1, width // heads), heads, dropout, attention_dropout))

    def batches(self, rows: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Any]]:
        count = max(2, self.edges.shape[0] // self.batch)
        if self.name == "sage":
            yield from super().batches(rows, rng)
        elif self.name not in SAMPLED:
            yield np.arange(len(rows)), None
        else:
            for nodes in self._clusters(count, rng) if self.name == "cluster" else self._walks(count, rng):
                if len(places := np.flatnonzero(np.isin(rows, nodes))):
                    yield places, nodes

    def inputs(self, rows: np.ndarray, drawn: Any = None) -> tuple[Any, ...]:
        if drawn is None:
            return *self.whole, rows
        if self.name != "sage":
            return *self._arguments(drawn, self.edges[drawn][:, drawn]), np.searchsorted(drawn, rows)
        rng = np.random.default_rng(drawn)
        first = sampled_edges(self.edges, rows, FAN_OUT, rng)
        second = sampled_edges(self.edges, np.setdiff1d(first[1], rows), FAN_OUT, rng)
        targets, sources, weights = map(np.concatenate, zip(first, second, strict=True))
        nodes = np.union1d(rows, sources)
        edges = sparse.csr_array((weights, np.searchsorted(nodes, [targets, sources])), (len(nodes), len(nodes)))
        return *self._arguments(nodes, edges), np.searchsorted(nodes, rows)

    def outputs(self, network: nn.Module, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with torch.no_grad():
            logits, hidden = network.eval()(*self.inputs(rows))
        return logits.numpy(force=True), hidden.numpy(force=True)

    def _arguments(self, nodes: Any, edges: sparse.csr_array) -> tuple[Tensor, Any]:
        form = "neighbour_mean" if self.name in SAMPLED else "convolution" if self.name == "gcn" else "edges"
        return torch.as_tensor(self.prepared.features[0][0][nodes]), getattr(
            NetworkInput(EncodedGraph({}, edges)), form
        )

    def _clusters(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """ClusterGCN (Chiang et al., KDD 2019). A part is the nodes nearest to one random seed."""
        if self.parts is None:
            size = self.edges.shape[0]
            seeds = np.random.default_rng(0).permutation(size)[: count * PARTS_PER_BATCH]
            nearest = dijkstra(self.edges, False, seeds, True, unweighted=True, min_only=True)[2]
            self.parts = np.where(nearest < 0, seeds[np.arange(size) % len(seeds)], nearest)
        for chosen in np.array_split(rng.permutation(np.unique(self.parts)), count):
            yield np.flatnonzero(np.isin(self.parts, chosen))

    def _walks(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """GraphSAINT (Zeng et al., ICLR 2020): the nodes that short walks from random roots visit."""
        for _ in range(count):
            visited = [rng.integers(self.edges.shape[0], size=1 + self.edges.shape[0] // (count * (WALK_LENGTH + 1)))]
            for _ in range(WALK_LENGTH):
                visited.append(sampled_edges(self.edges, visited[-1], 1, rng)[1])
            yield np.unique(np.concatenate(visited))


def sampled_edges(
    edges: sparse.csr_array, nodes: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Targets, sources and weights of up to `count` different edges into each node."""
    degrees = edges.indptr[nodes + 1] - edges.indptr[nodes]
    taken = np.minimum(degrees, count)
    owners, turns = np.nonzero(np.arange(count) < taken[:, None])
    offsets = ((turns + rng.random(len(nodes))[owners]) * (degrees / taken.clip(1))[owners]).astype(int)
    places = edges.indptr[nodes[owners]] + np.minimum(offsets, degrees[owners] - 1)
    return nodes[owners], edges.indices[places], edges.data[places]
