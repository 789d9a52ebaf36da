"""From a `Graph` to an `EncodedGraph`. The encoding is learned without labels, and can be saved and used again."""

from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphken.data.activity import activity, days
from graphken.data.cells import positions
from graphken.data.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.data.graph import Graph, NodeSet
from graphken.data.kinds import FEW_LEVELS, WIDE, plan
from graphken.data.scaling import standardised, tf_idf
from graphken.data.words import counts_of
from graphken.errors import InputError

Encoding = dict[str, Any]
DTYPE_KINDS = {"number": "f", "count": "f", "date": "M", "amount": "f"}


def encode(graph: Graph, encoding: Encoding | None = None) -> tuple[EncodedGraph, Encoding]:
    """Encode a graph in its own terms, or as an earlier `encoding` says."""
    if encoding is None:
        encoding = plan(graph)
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
