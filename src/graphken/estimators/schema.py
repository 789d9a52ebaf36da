"""The tables and columns that a model of nodes was fitted on, which any later graph must have too."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from graphken.core.graph import Graph, NodeSet
from graphken.errors import InputError, listing
from graphken.features.nodes.encoding import Encoding
from graphken.features.nodes.kinds import Kinds, is_used
from graphken.persistence.codec import StateError

DTYPE_KINDS = {"number": "f", "count": "f", "date": "M", "amount": "f"}
MOST_TABLES_NAMED = 20


@dataclass(frozen=True, eq=False)
class NodeSetSchema:
    columns: Kinds
    matrix_width: int | None

    def narrowed(self, nodes: NodeSet) -> NodeSet:
        text_columns = tuple(name for name, kind in self.columns.items() if kind == "text")
        return replace(nodes, columns=_used(nodes.columns, self.columns), text_columns=text_columns)


@dataclass(frozen=True, eq=False)
class Schema:
    """It holds names and kinds, and none of the graph's values."""

    node_sets: dict[str, NodeSetSchema]  # The first is classified.
    relations: list[str]  # of a typed graph, sorted
    edge_columns: Kinds
    directed: bool
    weighted: bool

    def __post_init__(self) -> None:
        if not self.node_sets:
            raise StateError("there is no table of nodes")

    @classmethod
    def of(cls, graph: Graph, encoding: Encoding) -> Self:
        node_sets = {
            name: NodeSetSchema(nodes.columns, nodes.matrix_width) for name, nodes in encoding.node_sets.items()
        }
        return cls(node_sets, _relation_names(graph), encoding.edge_columns, graph.directed, graph.weighted)

    def check(self, graph: Graph) -> None:
        same_types = set(graph.node_sets) == set(self.node_sets)
        same_classified = next(iter(graph.node_sets)) == next(iter(self.node_sets))
        if not same_types or not same_classified or _relation_names(graph) != self.relations:
            tables = listing([*self.node_sets, *self.relations], MOST_TABLES_NAMED)
            raise InputError(f"The model was fitted on {tables}, classifying the first.")

        for name, nodes in graph.node_sets.items():
            _check_columns(name, nodes.columns, self.node_sets[name].columns)
        _check_columns("edges", graph.relations[0].columns, self.edge_columns)

        for name, nodes in graph.node_sets.items():
            width = 0 if nodes.matrix is None else nodes.matrix.shape[1]
            fitted_width = self.node_sets[name].matrix_width or 0
            if width != fitted_width:
                raise InputError(f"The model was fitted on a feature matrix of {fitted_width} columns, not {width}.")

        _check_same_edges("directed", self.directed, graph.directed)
        _check_same_edges("weighted", self.weighted, graph.weighted)

    def narrowed(self, graph: Graph) -> Graph:
        """The graph with only the columns that were used. A new one might be the true class, or another id."""
        node_sets = {name: self.node_sets[name].narrowed(nodes) for name, nodes in graph.node_sets.items()}
        if graph.typed:
            return replace(graph, node_sets=node_sets)
        edges = replace(graph.edges, columns=_used(graph.edges.columns, self.edge_columns))
        return replace(graph, node_sets=node_sets, relations=(edges,))

    def with_reasons(self, columns_read: dict[str, Kinds]) -> dict[str, Kinds]:
        """The summary's columns by table, in which one that was left out at fitting keeps the reason for that."""
        described = {}
        for table, columns in columns_read.items():
            kinds = self.node_sets[table].columns if table in self.node_sets else self.edge_columns
            reasons = {name: kind for name, kind in kinds.items() if not is_used(kind)}
            described[table] = {
                name: kind if is_used(kind) else reasons.get(name, kind) for name, kind in columns.items()
            }
        return described


def _relation_names(graph: Graph) -> list[str]:
    return sorted(relation.name for relation in graph.relations) if graph.typed else []


def _used(columns: pd.DataFrame, kinds: Kinds) -> pd.DataFrame:
    """The columns may lie on disk, so they are not copied."""
    names = [name for name, kind in kinds.items() if is_used(kind)]
    if names == list(columns):
        return columns
    return pd.DataFrame({name: columns[name] for name in names}, index=columns.index, copy=False)


def _check_columns(table: str, columns: pd.DataFrame, kinds: Kinds) -> None:
    for name, kind in kinds.items():
        if not is_used(kind):
            continue
        if name not in columns or (kind in DTYPE_KINDS and columns[name].dtype.kind != DTYPE_KINDS[kind]):
            raise InputError(f"The model needs the {kind} column {name!r} in the table of {table}.")
        if len(columns) and columns[name].first_valid_index() is None:
            raise InputError(f"The model needs the column {name!r} in the table of {table}, but it is all blank.")


def _check_same_edges(quality: str, at_fitting: bool, now: bool) -> None:
    if at_fitting != now:
        were = quality if at_fitting else f"not {quality}"
        raise InputError(f"The model was fitted on edges that were {were}. Read them the same way.")
