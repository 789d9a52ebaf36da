"""What the methods that train a network on the whole graph share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from graphken.core import operators
from graphken.core.encoded import EncodedGraph
from graphken.core.method import Output, State
from graphken.nn.networks.training import restored, train
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.seeds import seeded_network
from graphken.nn.ops.sparse import Features, SparseMatrix
from graphken.runtime import threads

SMALL = 2**15  # nodes, where sixteen edges count as one more


def is_small(graph: EncodedGraph) -> bool:
    """Whether threads are better spent on a network each than on parts of one, and memory allows it."""
    return graph.node_count + graph.adjacency.nnz / 16 <= SMALL


@dataclass(eq=False)
class NetworkInput:
    """The graph in the forms that networks take, each made once for all folds."""

    graph: EncodedGraph
    latest: tuple[tuple[object, State], Output] | None = field(default=None, init=False)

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


class NetworkMethod:
    """A network scores all nodes at once, so blocks of rows are cut from one pass."""

    epochs: int
    learning_rate: float
    weight_decay: float

    def fits_in_threads(self, prepared: NetworkInput) -> bool:
        return is_small(prepared.graph)

    def prepare(self, data: EncodedGraph) -> NetworkInput:
        return NetworkInput(data)

    def network(self, inputs: int, classes: int) -> nn.Module:
        raise NotImplementedError

    def apply(self, state: State, prepared: NetworkInput, rows: np.ndarray) -> Output:
        if prepared.latest is None or prepared.latest[0][0] is not self or prepared.latest[0][1] is not state:
            with threads.limited(1 if is_small(prepared.graph) else None):  # These kernels are compiled already.
                prepared.latest = (self, state), self.apply_to_all(state, prepared)
        return Output(*(column[rows] for column in prepared.latest[1]))

    def apply_to_all(self, state: State, prepared: NetworkInput) -> Output:
        raise NotImplementedError

    def trained(
        self,
        inputs: tuple[Features, Any],
        class_count: int,
        rng: np.random.Generator,
        loss: Callable[[Any, int], Tensor],
        merit: Callable[[Any], float] | None,
        **stopping: Any,
    ) -> tuple[nn.Module, int]:
        """A network trained on `loss(network, epoch)`, and the epochs behind it. `merit` judges its output."""
        with seeded_network(rng, lambda: self.network(inputs[0].shape[1], class_count)) as network:
            return network, train(
                network,
                lambda epoch: loss(network, epoch),
                epochs=self.epochs,
                learning_rate=self.learning_rate,
                weight_decay=self.weight_decay,
                merit=None if merit is None else lambda: merit(network(*inputs)),
                **stopping,
            )

    def restored(self, state: State, prepared: NetworkInput) -> nn.Module:
        return restored(lambda: self.network(prepared.features.shape[1], state["classes"]), state["weights"])
