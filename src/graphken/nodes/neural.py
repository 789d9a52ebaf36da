"""What the methods that train a network on the whole graph share."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
from scipy import sparse

from graphken.data.encoded import EncodedGraph
from graphken.method import Output, State
from graphken.nn.edges import Edges
from graphken.nn.sparse import Features, SparseMatrix


@dataclass(eq=False)
class NetworkInput:
    graph: EncodedGraph
    latest: tuple[State, Output] | None = field(default=None, init=False)

    @cached_property
    def features(self) -> Features:
        matrix = self.graph.features
        return SparseMatrix.of(matrix) if sparse.issparse(matrix) else torch.tensor(matrix)

    @cached_property
    def edges(self) -> Edges:
        return Edges.with_loops(self.graph.adjacency)


class WholeGraphMethod:
    """A network scores all nodes at once, so blocks of rows are cut from one pass."""

    def prepare(self, data: EncodedGraph) -> NetworkInput:
        return NetworkInput(data)

    def apply(self, state: State, prepared: NetworkInput, rows: np.ndarray) -> Output:
        if prepared.latest is None or prepared.latest[0] is not state:
            with torch.random.fork_rng(devices=[]):  # Building a network draws its starting weights.
                prepared.latest = state, self.apply_to_all(state, prepared)
        return Output(*(column[rows] for column in prepared.latest[1]))

    def apply_to_all(self, state: State, prepared: NetworkInput) -> Output:
        raise NotImplementedError
