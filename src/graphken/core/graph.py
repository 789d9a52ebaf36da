"""A graph as the user brought it: node sets, relations and labels."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from graphken.core.adjacency import EdgeList, adjacency_of
from graphken.core.cells import as_text
from graphken.core.labels import Labels

NODES = "nodes"


@dataclass(frozen=True, eq=False)
class NodeSet:
    """The nodes of one type, with their features."""

    ids: pd.Series  # as the user typed them
    columns: pd.DataFrame  # floats, dates and text
    matrix: Any = None  # a dense, memory-mapped or sparse matrix with a row per node
    text_columns: tuple[str, ...] = ()  # columns that the user declared to be text

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def keys(self) -> pa.Array:
        return as_text(self.ids)


@dataclass(frozen=True, eq=False)
class Relation:
    """Edges as row numbers of a source and a target node set, with repeats and self-loops as given."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)  # floats, dates and text
    directed: bool = False
    source_set: str = NODES
    target_set: str = NODES
    name: str = "edges"


@dataclass(frozen=True, eq=False)
class Graph:
    """One graph with its features and labels. Make one with `read_graph`.

    The labels belong to the first node set, whose nodes are classified. `len` counts those nodes.

    Parameters
    ----------
    node_sets : dict of str to NodeSet
        The ids and features of each type of node. A graph without types has one set.
    relations : tuple of Relation
        The edges of each type.
    labels : Labels
        The classes, and each node's class where it is given.
    roles : dict, optional
        For each table, what its columns that are no features were taken for.
    notes : tuple of str, optional
        What the user should know about how the input was read.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> graph = gk.read_graph(nx.path_graph(3), labels={0: "left", 2: "right"})
    >>> graph
    Graph(3 nodes, 2 edges, 2 labels in 2 classes)
    >>> graph.labels.given.tolist()
    ['left', None, 'right']
    >>> graph.weighted
    False
    """

    node_sets: dict[str, NodeSet]
    relations: tuple[Relation, ...]
    labels: Labels
    roles: dict[str, dict[str, str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    noun: ClassVar[str] = "node"

    @property
    def nodes(self) -> NodeSet:
        """The nodes that are classified."""
        return next(iter(self.node_sets.values()))

    @property
    def keys(self) -> pa.Array:
        """Their ids as text."""
        return self.nodes.keys

    @property
    def edges(self) -> Relation:
        """The relation of the usual graph, which has one."""
        (relation,) = self.relations
        return relation

    @property
    def typed(self) -> bool:
        """Whether there are several types of node or of edge."""
        return len(self.node_sets) > 1 or len(self.relations) > 1

    @property
    def directed(self) -> bool:
        """Whether edges count one way only."""
        return any(relation.directed for relation in self.relations)

    @property
    def weighted(self) -> bool:
        """Whether any edges have weights."""
        return any(relation.weights is not None for relation in self.relations)

    @property
    def node_count(self) -> int:
        """The number of nodes of all types."""
        return sum(map(len, self.node_sets.values()))

    @property
    def starts(self) -> dict[str, int]:
        """Where each set's nodes begin, when all are numbered in turn."""
        return dict(zip(self.node_sets, accumulate(map(len, self.node_sets.values()), initial=0), strict=False))

    def adjacency(self, names: list[str] | None = None, directed: bool | None = None) -> sparse.csr_array:
        """The adjacency matrix over the nodes of all types, without self-loops.

        Parameters
        ----------
        names : list of str, optional
            The relations to use. By default, all.
        directed : bool, optional
            Whether edges count one way only. By default, as the graph was read.

        Returns
        -------
        scipy.sparse.csr_array
            Entry (i, j) weighs the edge j -> i.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphken as gk
        >>> gk.read_graph(nx.DiGraph([(0, 1)])).adjacency().toarray().tolist()
        [[0.0, 0.0], [1.0, 0.0]]
        """
        if directed is None:
            directed = self.directed
        starts = self.starts
        edge_lists = [
            EdgeList(edges.sources, edges.targets, edges.weights, starts[edges.source_set], starts[edges.target_set])
            for edges in self.relations
            if names is None or edges.name in names
        ]
        return adjacency_of(edge_lists, self.node_count, directed)

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        edges = sum(len(relation.sources) for relation in self.relations)
        return f"Graph({self.node_count:,} nodes, {edges:,} edges, {self.labels.describe()})"
