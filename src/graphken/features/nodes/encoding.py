"""From a `Graph` to an `EncodedGraph`. The encoding is learned without labels, and can be saved and used again."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from graphken.core.cells import days, positions
from graphken.core.column_kinds import FEW_LEVELS
from graphken.core.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.core.graph import Graph, NodeSet
from graphken.errors import InputError, listing
from graphken.features.nodes.activity import activity
from graphken.features.nodes.kinds import WIDE, plan
from graphken.features.nodes.relations import relation_subsets
from graphken.features.nodes.words import counts_of
from graphken.features.scaling import standardised, tf_idf
from graphken.runtime import sweeps, workspace

Encoding = dict[str, Any]
TextEncoder = Callable[[pd.Series, sparse.csr_array, Encoding], np.ndarray]
"""From a column, the edges among its rows, and what was learned before, to a row of numbers per cell."""
DTYPE_KINDS = {"number": "f", "count": "f", "date": "M", "amount": "f"}


def encode(
    graph: Graph, encoding: Encoding | None = None, text_encoder: TextEncoder | None = None
) -> tuple[EncodedGraph, Encoding]:
    """Encode a graph in its own terms, or as an earlier `encoding` says."""
    if encoding is None:
        encoding = plan(graph) | {"subsets": relation_subsets(graph) if graph.typed else []}
    else:
        _check_matches(graph, encoding)
    adjacency, blocks, starts, learned = graph.adjacency(), {}, {}, encoding["learned"]
    for kind, nodes in graph.node_sets.items():
        own = slice(graph.starts[kind], graph.starts[kind] + len(nodes))
        edges = _among(adjacency, own) if graph.typed and text_encoder else adjacency
        for name, block in _blocks(nodes, encoding["types"][kind], text_encoder, edges).items():
            title = f"{kind} {name}" if graph.typed else name
            blocks[title], starts[title] = block, own.start
    if sum(block.shape[1] for block in blocks.values()) < WIDE:
        blocks[LINKS] = _links(graph, adjacency, learned.setdefault(LINKS, {}))
    if graph.typed:
        subsets = {" + ".join(names): graph.adjacency(names) for names in encoding["subsets"][1:]}
        return EncodedGraph(blocks, adjacency, False, None, len(graph), starts, {"all": adjacency} | subsets), encoding
    on_edges = [name for name, kind in encoding["edges"].items() if kind in ("amount", "date")]
    if on_edges or encoding["directed"] or encoding["weighted"]:
        blocks[ACTIVITY] = standardised(activity(graph.edges, on_edges, len(graph)), learned.setdefault(ACTIVITY, {}))
    both_ways = graph.adjacency(directed=False) if graph.edges.directed else None
    return EncodedGraph(blocks, adjacency, graph.edges.directed, both_ways), encoding


def _blocks(
    nodes: NodeSet, encoding: Encoding, text_encoder: TextEncoder | None, edges: sparse.csr_array
) -> dict[str, Any]:
    blocks = {}

    def learned(name: str) -> Encoding:
        return encoding["learned"].setdefault(name, {})

    def named(wanted: str) -> list[str]:
        return [name for name, kind in encoding["columns"].items() if kind == wanted]

    def scaled(rows_of: Callable[[sweeps.Rows], np.ndarray], width: int, name: str) -> np.ndarray:
        return sweeps.mapped(lambda rows: standardised(rows_of(rows), learned(name)), len(nodes), width)

    if (matrix := nodes.matrix) is not None:
        if encoding["matrix"]["counts"]:
            blocks["matrix"] = tf_idf(matrix, learned("matrix"))
        else:
            blocks["matrix"] = scaled(lambda rows: _dense(workspace.read(matrix, rows)), matrix.shape[1], "matrix")
    if counts := named("count"):
        blocks["counts"] = tf_idf(nodes.columns[counts].fillna(0).to_numpy(np.float32), learned("counts"))
    for name in named("text"):
        column, own = nodes.columns[name], learned(f"text {name}")
        blocks[f"text {name}"] = (
            text_encoder(column, edges, own) if text_encoder else tf_idf(counts_of(column, own, split=True), own)
        )
    levels = [counts_of(nodes.columns[name], learned(f"category {name}"), split=False) for name in named("category")]
    if many := [own for own in levels if own.shape[1] > FEW_LEVELS]:
        blocks["categories"] = tf_idf(sparse.hstack(many), learned("categories"))
    measured = [nodes.columns[name].to_numpy() for name in named("number")]
    measured += [days(nodes.columns[name]) for name in named("date")]
    few = [own for own in levels if own.shape[1] <= FEW_LEVELS]

    def columns(rows: sweeps.Rows) -> np.ndarray:
        parts = [workspace.read(column, rows)[None] for column in measured] + [own[rows].toarray().T for own in few]
        return np.ascontiguousarray(np.vstack(parts).T)

    if width := len(measured) + sum(own.shape[1] for own in few):
        blocks["columns"] = scaled(columns, width, "columns")
    return {name: block for name, block in blocks.items() if block.shape[1]}


def _dense(matrix: Any) -> np.ndarray:
    return (matrix.toarray() if sparse.issparse(matrix) else matrix).astype(np.float32, copy=False)


def _among(adjacency: sparse.csr_array, nodes: slice) -> sparse.csr_array:
    """Links within one type: direct ones, and those through a shared neighbour that is no hub."""
    own = adjacency[nodes]
    quiet = own[:, np.flatnonzero(np.diff(adjacency.indptr) <= 20)]
    return (own[:, nodes] + quiet @ quiet.T).tocsr()


def _links(graph: Graph, adjacency: sparse.csr_array, learned: Encoding) -> sparse.csr_array:
    """For a graph with few features: a node is described by itself and its neighbours, as a text by its words."""
    keys = pa.concat_arrays(
        [pc.utf8_replace_slice(nodes.keys, 0, 0, f"{kind}/" * graph.typed) for kind, nodes in graph.node_sets.items()]
    )
    if "ids" not in learned:
        learned["ids"] = keys.to_pylist()
    places = positions(keys, pa.array(learned["ids"], pa.large_string()))
    rows = np.flatnonzero(places >= 0)
    own = sparse.csr_array((np.ones(len(rows), np.float32), (rows, places[rows])), (len(keys), len(learned["ids"])))
    return tf_idf((adjacency + adjacency.T > 0) @ own + own, learned)


def _check_matches(graph: Graph, encoding: Encoding) -> None:
    relations = sorted(relation.name for relation in graph.relations) if graph.typed else []
    fitted = (encoding["subsets"] or [[]])[0]
    if (
        set(graph.node_sets) != set(encoding["types"])
        or relations != fitted
        or next(iter(graph.node_sets)) not in list(encoding["types"])[:1]
    ):
        raise InputError(
            f"The model was fitted on {listing([*encoding['types'], *fitted], 20)}, classifying the first."
        )
    tables = [(kind, nodes.columns, encoding["types"][kind]["columns"]) for kind, nodes in graph.node_sets.items()]
    for table, columns, kinds in [*tables, ("edges", graph.relations[0].columns, encoding["edges"])]:
        for name, kind in kinds.items():
            if kind.startswith("not used"):
                continue
            if name not in columns or columns[name].dtype.kind != DTYPE_KINDS.get(kind, columns[name].dtype.kind):
                raise InputError(f"The model needs the {kind} column {name!r} in the table of {table}.")
            if len(columns) and columns[name].first_valid_index() is None:
                raise InputError(f"The model needs the column {name!r} in the table of {table}, but it is all blank.")
    for kind, nodes in graph.node_sets.items():
        width, matrix = None if nodes.matrix is None else nodes.matrix.shape[1], encoding["types"][kind]["matrix"]
        if width != (wanted := matrix and matrix["width"]):
            raise InputError(f"The model was fitted on a feature matrix of {wanted or 0} columns, not {width or 0}.")
    for option, now in (("directed", graph.directed), ("weighted", graph.weighted)):
        if encoding[option] != now:
            raise InputError(f"The model was fitted on edges that were {'not ' * now}{option}. Read them the same way.")
