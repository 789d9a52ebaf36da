"""What the methods that train a network on the whole graph share."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from graphken.core import operators
from graphken.core.encoded import EncodedGraph
from graphken.core.method import BaseMethod, Output
from graphken.nn.networks.training import Weights, restored, train
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.seeds import seeded_network
from graphken.nn.ops.sparse import Features, SparseMatrix
from graphken.runtime import threads

SMALL_GRAPH_NODES = 2**15
EDGES_PER_NODE = 16  # In judging a graph's size, this many edges count as one more node.

Result = TypeVar("Result")


def is_small(graph: EncodedGraph) -> bool:
    """Whether threads are better spent on a network each than on parts of one, and memory allows it."""
    return graph.node_count + graph.adjacency.nnz / EDGES_PER_NODE <= SMALL_GRAPH_NODES


@dataclass(frozen=True, eq=False)
class LatestPass(Generic[Result]):
    """What a method last worked out for all nodes, kept for the next block of rows."""

    method: object
    state: object
    result: Result

    def is_of(self, method: object, state: object) -> bool:
        return self.state is state and self.method == method


@dataclass(eq=False)
class NetworkInput:
    """The graph in the forms that networks take, each made once for all folds."""

    graph: EncodedGraph
    latest: LatestPass[Output] | None = field(default=None, init=False)

    @cached_property
    def features(self) -> Features:
        matrix = self.graph.features
        return SparseMatrix.of(matrix) if sparse.issparse(matrix) else torch.tensor(matrix)

    @cached_property
    def edges(self) -> Edges:
        return Edges.with_loops(self.graph.adjacency)

    @cached_property
    def convolution(self) -> SparseMatrix:
        return SparseMatrix.of(operators.symmetrically_normalised(operators.with_loops(self.graph.adjacency)))

    @cached_property
    def neighbour_mean(self) -> SparseMatrix:
        return SparseMatrix.of(operators.row_normalised(self.graph.adjacency))

    def graph_for(self, backbone: str) -> SparseMatrix | Edges | None:
        """The form in which a backbone's layers take the graph. All that attend take the edges."""
        if backbone == "mlp":
            return None
        if backbone == "gcn":
            return self.convolution
        if backbone == "sage":
            return self.neighbour_mean
        return self.edges


@dataclass(frozen=True, eq=False)
class NetworkFit:
    weights: Weights
    class_count: int


Fit = TypeVar("Fit", bound=NetworkFit)


class NetworkMethod(BaseMethod[None, Fit]):
    """A network scores all nodes at once, so blocks of rows are cut from one pass."""

    epochs: int
    learning_rate: float
    weight_decay: float

    @abstractmethod
    def network(self, inputs: int, classes: int) -> nn.Module: ...

    @abstractmethod
    def apply_to_all(self, state: Fit, prepared: NetworkInput) -> Output: ...

    def prepare(self, data: EncodedGraph, learned: None = None) -> NetworkInput:
        return NetworkInput(data)

    def fits_in_threads(self, prepared: NetworkInput) -> bool:
        return is_small(prepared.graph)

    def apply(self, state: Fit, prepared: NetworkInput, rows: np.ndarray) -> Output:
        latest = prepared.latest
        if latest is None or not latest.is_of(self, state):
            # A small graph was fitted on one thread a network, so those kernels are compiled already.
            with threads.limited(1 if is_small(prepared.graph) else None):
                latest = LatestPass(self, state, self.apply_to_all(state, prepared))
            prepared.latest = latest
        return Output(*(column[rows] for column in latest.result))

    def trained(
        self,
        inputs: tuple[Features, Any],
        class_count: int,
        rng: np.random.Generator,
        loss: Callable[[Any, int], Tensor],
        merit: Callable[[Any], float] | None,
        *,
        check_every: int = 1,
        patience: float = math.inf,
        warm_up: int = 0,
    ) -> tuple[nn.Module, int]:
        """A network trained on `loss(network, epoch)`, and the epochs behind it. `merit` judges its output."""
        features, _ = inputs
        with seeded_network(rng, lambda: self.network(features.shape[1], class_count)) as network:
            epochs = train(
                network,
                lambda epoch: loss(network, epoch),
                epochs=self.epochs,
                learning_rate=self.learning_rate,
                weight_decay=self.weight_decay,
                merit=None if merit is None else lambda: merit(network(*inputs)),
                check_every=check_every,
                patience=patience,
                warm_up=warm_up,
            )
        return network, epochs

    def restored(self, state: Fit, prepared: NetworkInput) -> nn.Module:
        return restored(lambda: self.network(prepared.features.shape[1], state.class_count), state.weights)
