"""What the methods that train a network on the whole graph share."""

from functools import cached_property

import torch
from scipy import sparse
from torch import nn

from graphken.data import operators
from graphken.data.encoded import EncodedGraph
from graphken.method import State
from graphken.nn.edges import Edges
from graphken.nn.sparse import Features, SparseMatrix
from graphken.nn.training import load_weights
from graphken.nodes.whole_graph import Prepared, WholeGraphMethod


class NetworkInput(Prepared):
    """The graph in the forms that networks take, each made once for all folds."""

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


class NetworkMethod(WholeGraphMethod):
    def prepare(self, data: EncodedGraph) -> NetworkInput:
        return NetworkInput(data)

    def network(self, inputs: int, classes: int) -> nn.Module:
        raise NotImplementedError

    def restored(self, state: State, prepared: NetworkInput) -> nn.Module:
        """The fitted network, frozen."""
        with torch.random.fork_rng(devices=[]):  # Building a network draws its starting weights.
            network = self.network(prepared.features.shape[1], state["classes"])
        load_weights(network, state["weights"])
        return network.eval().requires_grad_(False)
