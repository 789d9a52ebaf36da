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
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)  # floats and dates
    directed: bool = False
    source_set: str = NODES
    target_set: str = NODES
    name: str = "edges"


@dataclass(frozen=True, eq=False)
class Graph:
    """Make one with `read_graph`. The labels belong to the first node set, whose nodes are classified."""

    node_sets: dict[str, NodeSet]
    relations: tuple[Relation, ...]
    labels: Labels
    roles: dict[str, dict[str, str]] = field(default_factory=dict)  # by table: what each non-feature column is
    notes: tuple[str, ...] = ()

    noun: ClassVar[str] = "node"

    @property
    def nodes(self) -> NodeSet:
        return next(iter(self.node_sets.values()))

    @property
    def keys(self) -> pa.Array:
        return self.nodes.keys

    @property
    def edges(self) -> Relation:
        """The relation of the usual graph, which has one."""
        (relation,) = self.relations
        return relation

    @property
    def typed(self) -> bool:
        return len(self.node_sets) > 1 or len(self.relations) > 1

    @property
    def directed(self) -> bool:
        return any(relation.directed for relation in self.relations)

    @property
    def weighted(self) -> bool:
        return any(relation.weights is not None for relation in self.relations)

    @property
    def node_count(self) -> int:
        return sum(map(len, self.node_sets.values()))

    @property
    def starts(self) -> dict[str, int]:
        """Where each set's nodes begin, when all are numbered in turn."""
        return dict(zip(self.node_sets, accumulate(map(len, self.node_sets.values()), initial=0), strict=False))

    def adjacency(self, names: list[str] | None = None, directed: bool | None = None) -> sparse.csr_array:
        """Of all relations or the named ones. Entry (i, j) weighs the edge j -> i."""
        lists = [
            EdgeList(own.sources, own.targets, own.weights, self.starts[own.source_set], self.starts[own.target_set])
            for own in self.relations
            if names is None or own.name in names
        ]
        return adjacency_of(lists, self.node_count, self.directed if directed is None else directed)

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        edges = sum(len(relation.sources) for relation in self.relations)
        labelled, classes = (self.labels.codes >= 0).sum(), len(self.labels.classes)
        return f"Graph({self.node_count:,} nodes, {edges:,} edges, {labelled:,} labels in {classes} classes)"
