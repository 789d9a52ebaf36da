"""From a `Graph` to an `EncodedGraph`. The encoding is learned without labels, and can be saved and used again."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from graphken.data.activity import activity, days
from graphken.data.cells import positions
from graphken.data.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.data.graph import Graph, NodeSet
from graphken.data.scaling import standardised, tf_idf
from graphken.data.words import counts_of, words_of
from graphken.errors import InputError

Encoding = dict[str, Any]
WIDE = 32  # From this many columns on, mostly-zero counts are a bag of words rather than measurements.
FEW_LEVELS = 16
DTYPE_KINDS = {"number": "f", "count": "f", "date": "M", "amount": "f"}


def encode(graph: Graph, encoding: Encoding | None = None) -> tuple[EncodedGraph, Encoding]:
    """Encode a graph in its own terms, or as an earlier `encoding` says."""
    if encoding is None:
        encoding = _plan(graph)
    else:
        _check_matches(graph, encoding)
    nodes, adjacency, blocks = graph.nodes, graph.edges.adjacency(len(graph)), {}

    def learned(name: str) -> Encoding:
        return encoding["learned"].setdefault(name, {})

    def named(*kinds: str, table: str = "nodes") -> list[str]:
        return [name for name, kind in encoding[table].items() if kind in kinds]

    if nodes.matrix is not None:
        if encoding["matrix"]["counts"]:
            blocks["matrix"] = tf_idf(nodes.matrix, learned("matrix"))
        else:
            blocks["matrix"] = standardised(_dense(nodes.matrix), learned("matrix"))
    if counts := named("count"):
        blocks["counts"] = tf_idf(nodes.columns[counts].fillna(0).to_numpy(np.float32), learned("counts"))
    for name in named("text"):
        words = learned(f"text {name}")
        blocks[f"text {name}"] = tf_idf(counts_of(nodes.columns[name], words, split=True), words)
    levels = [counts_of(nodes.columns[name], learned(f"category {name}"), split=False) for name in named("category")]
    if many := [matrix for matrix in levels if matrix.shape[1] > FEW_LEVELS]:
        blocks["categories"] = tf_idf(sparse.hstack(many), learned("categories"))
    measured = [nodes.columns[named("number")].to_numpy(float), *(days(nodes.columns[name]) for name in named("date"))]
    measured += [matrix.toarray() for matrix in levels if matrix.shape[1] <= FEW_LEVELS]
    if (columns := np.column_stack(measured)).size:
        blocks["columns"] = standardised(columns, learned("columns"))
    blocks = {name: block for name, block in blocks.items() if block.shape[1]}
    if sum(block.shape[1] for block in blocks.values()) < WIDE:
        blocks[LINKS] = _links(nodes, adjacency, learned(LINKS))
    if (on_edges := named("amount", "date", table="edges")) or encoding["directed"] or encoding["weighted"]:
        blocks[ACTIVITY] = standardised(activity(graph.edges, on_edges, len(graph)), learned("activity"))
    return EncodedGraph(blocks, adjacency, graph.edges.directed), encoding


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def _links(nodes: NodeSet, adjacency: sparse.csr_array, learned: Encoding) -> sparse.csr_array:
    """For a graph with few features: a node is described by itself and its neighbours, as a text by its words."""
    if "ids" not in learned:
        learned["ids"] = nodes.keys.to_pylist()
    places = positions(nodes.keys, pa.array(learned["ids"], pa.large_string()))
    rows = np.flatnonzero(places >= 0)
    own = sparse.csr_array((np.ones(len(rows), np.float32), (rows, places[rows])), (len(nodes), len(learned["ids"])))
    return tf_idf((adjacency + adjacency.T > 0) @ own + own, learned)


def _plan(graph: Graph) -> Encoding:
    nodes, matrix = graph.nodes, graph.nodes.matrix
    kinds = {name: _kind(column, name in nodes.text_columns) for name, column in nodes.columns.items()}
    if sum(kind == "count" for kind in kinds.values()) < WIDE:
        kinds = {name: "number" if kind == "count" else kind for name, kind in kinds.items()}
    edge_kinds = {name: _kind(column, False) for name, column in graph.edges.columns.items()}
    return {
        "nodes": kinds,
        "edges": {name: "amount" if kind in ("number", "count") else kind for name, kind in edge_kinds.items()},
        "matrix": None if matrix is None else {"width": matrix.shape[1], "counts": _holds_counts(matrix)},
        "directed": graph.edges.directed,
        "weighted": graph.edges.weights is not None,
        "learned": {},
    }


def _holds_counts(matrix: Any) -> bool:
    filled = matrix.count_nonzero() if sparse.issparse(matrix) else np.count_nonzero(matrix)
    share = filled / np.prod(matrix.shape, dtype=float)
    return bool(matrix.shape[1] >= WIDE and share < (0.5 if matrix.min() >= 0 else 0.1))


def _kind(column: pd.Series, declared_text: bool) -> str:
    if column.dtype.kind == "f":
        return _number_kind(column.to_numpy())
    values = column.dropna()
    if values.empty:
        return "not used: empty"
    if values.nunique() == 1 and len(values) == len(column):
        return "not used: the same in every row"
    if declared_text or column.dtype.kind == "M":
        return "text" if declared_text else "date"
    sample = values.iloc[:: max(1, len(values) // 2000)]
    distinct, words = values.nunique(), len(words_of(sample)[1]) / len(sample)
    if distinct > 0.9 * len(values) and (sample.str.count(r"[\s,;|]").mean() < 0.5 and words < 6):
        return "not used: another id"
    return "text" if words > 1.5 and distinct > (FEW_LEVELS * 4 if words >= 3 else len(values) / 2) else "category"


def _number_kind(values: np.ndarray) -> str:
    given = values[~np.isnan(values)]
    if not len(given):
        return "not used: empty"
    low, high = given.min(), given.max()
    if low == high and len(given) == len(values):
        return "not used: the same in every row"
    if high - low == len(given) - 1 > 20 and np.array_equal(np.sort(given), low + np.arange(len(given))):
        return "not used: another id"
    mostly_zero = np.count_nonzero(given) < len(given) / 2
    return "count" if low == 0 and (mostly_zero or ((given == 0) | (given == 1)).all()) else "number"


def _check_matches(graph: Graph, encoding: Encoding) -> None:
    for table, columns in (("nodes", graph.nodes.columns), ("edges", graph.edges.columns)):
        for name, kind in encoding[table].items():
            if kind.startswith("not used"):
                continue
            if name not in columns or columns[name].dtype.kind != DTYPE_KINDS.get(kind, columns[name].dtype.kind):
                raise InputError(f"The model needs the {kind} column {name!r} in the table of {table}.")
    width = None if graph.nodes.matrix is None else graph.nodes.matrix.shape[1]
    if width != (fitted := encoding["matrix"] and encoding["matrix"]["width"]):
        raise InputError(f"The model was fitted on a feature matrix of {fitted or 0} columns, not {width or 0}.")
    for option, now in (("directed", graph.edges.directed), ("weighted", graph.edges.weights is not None)):
        if encoding[option] != now:
            raise InputError(f"The model was fitted on edges that were {'not ' * now}{option}. Read them the same way.")
