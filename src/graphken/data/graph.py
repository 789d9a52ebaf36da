"""A graph as the user brought it: node sets, relations and labels."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from graphken.data.cells import as_text
from graphken.data.labels import Labels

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

    def adjacency(self, node_count: int) -> sparse.csr_array:
        """Entry (i, j) weighs the edge j -> i. Repeats add their weights, or count once when there are none."""
        apart = self.sources != self.targets
        weights = np.ones(apart.sum()) if self.weights is None else self.weights[apart]
        index_type = sparse.get_index_dtype(maxval=max(node_count, 2 * len(weights)))
        ends = self.targets[apart].astype(index_type), self.sources[apart].astype(index_type)
        matrix = sparse.csr_array((weights.astype(np.float32), ends), shape=(node_count, node_count))
        matrix.eliminate_zeros()
        if self.weights is None:
            matrix.data[:] = 1
        # The larger of the two directions, so that listing each edge both ways changes nothing.
        return matrix if self.directed else matrix.maximum(matrix.T).tocsr()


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

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        edges = sum(len(relation.sources) for relation in self.relations)
        labelled, classes = (self.labels.codes >= 0).sum(), len(self.labels.classes)
        return f"Graph({len(self):,} nodes, {edges:,} edges, {labelled:,} labels in {classes} classes)"
