"""`read_graph`: from a user's tables or graph object to a `Graph`."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from graphken.data import labels as label_sources
from graphken.data.cells import as_text, positions, typed
from graphken.data.edge_table import read_edges
from graphken.data.graph import NODES, Graph, NodeSet
from graphken.data.labels import Labels
from graphken.data.matrices import read_matrix
from graphken.data.objects import tables_of
from graphken.data.tables import Table, TableSource, read_table
from graphken.errors import InputError, listing


def read_graph(
    nodes: Any,
    edges: TableSource | None = None,
    *,
    id: str | None = None,
    label: str | None = None,
    labels: Any = None,
    unlabelled: Any = (),
    features: Any = None,
    text: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    source: str | None = None,
    target: str | None = None,
    weight: str | None = None,
    directed: bool | None = None,
    missing_nodes: str | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read a node table and an edge table (paths or data frames), or one PyG `Data` or NetworkX graph.

    The keywords are the options of `graphken nodes`. `labels` may also be a mapping from id to label or an
    array in node order, and `features` an array or a sparse matrix. Bad input raises `InputError`.
    """
    if edges is None:
        own = tables_of(nodes)
        nodes, edges, weight = own.nodes, own.edges, weight or own.weight
        features, labels = own.features if features is None else features, own.labels if labels is None else labels
        directed = own.directed if directed is None else directed
    table, edge_table = read_table(nodes, "node", encoding), read_table(edges, "edge", encoding)
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows under its header. It needs a row for each node.")
    ignore, unlabelled = listed(ignore), listed(unlabelled)
    if absent := [name for name in ignore if not (table.find(name) or edge_table.find(name))]:
        raise InputError(f"--ignore names {listing(absent)}, but neither {table.name} nor {edge_table.name} has it.")

    id_column = table.require(id or "id", "--id")
    label_column = table.require(label, "--label") if label and labels is None else table.find(label or "label")
    roles = _roles(table, id_column, label_column, ignore, replaced=labels is not None)
    if label_column is None or labels is not None:
        found = Labels.none(len(table.frame))
    else:
        found = label_sources.from_column(table, label_column, unlabelled)
    keys = distinct_keys(table, id_column, found, "node")

    text_columns = tuple(table.require(name, "--text") for name in listed(text))
    columns = {
        name: pd.arrays.ArrowExtensionArray(as_text(table.frame[name]))
        if name in text_columns
        else typed(table, name).array
        for name in table.frame.columns
        if name not in roles
    }
    node_set = NodeSet(
        table.frame[id_column].reset_index(drop=True),
        pd.DataFrame(columns, index=range(len(keys))),
        None if features is None else read_matrix(features, len(keys)),
        text_columns,
    )
    read = read_edges(
        edge_table,
        keys,
        source=source,
        target=target,
        weight=weight,
        directed=bool(directed),
        missing_nodes=missing_nodes,
        ignore=ignore,
    )
    if read.added:
        node_set, found = _with_added(node_set, found, read.added)
    if labels is not None:
        found = label_sources.from_outside(labels, node_set.keys, unlabelled, id, label, encoding)
    return Graph({NODES: node_set}, (read.relation,), found, {"nodes": roles, "edges": read.roles}, read.notes)


def listed(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _roles(table: Table, id_column: str, label_column: str | None, ignore: list[str], replaced: bool) -> dict[str, str]:
    """The columns that are not features. A label column that is not in use would give the answer away."""
    unused = "not used: other labels were given"
    pairs = [
        *((table.find(name), "not used: ignored") for name in ignore),
        (table.find("label"), unused),
        (table.find("suggested"), unused if replaced else "suggested"),
        (label_column, unused if replaced else "label"),
        (id_column, "id"),
    ]
    return {name: role for name, role in pairs if name is not None}


def distinct_keys(table: Table, id_column: str, labels: Labels, noun: str) -> pa.Array:
    keys = as_text(table.frame[id_column])
    first = positions(keys, keys)
    if (first == np.arange(len(keys))).all():
        return keys
    row = int(np.argmax(first != np.arange(len(keys))))
    if first[row] < 0:
        raise InputError(f"{table.place(row)}: {id_column!r} is blank. Give every {noun} an id.")
    earlier, later = labels.given[[first[row], row]]
    if earlier != later and None not in (earlier, later):
        raise label_sources.two_labels(table, row, keys[row].as_py(), earlier, later)
    raise InputError(
        f"{table.place(row)}: the id {keys[row].as_py()!r} is also in row {table.frame.index[first[row]]}. "
        f"Keep one row per {noun}."
    )


def _with_added(nodes: NodeSet, labels: Labels, added: list[str]) -> tuple[NodeSet, Labels]:
    """Append unlabelled nodes whose features are all missing."""
    extra, matrix = len(added), nodes.matrix
    whole = nodes.ids.dtype.kind in "iu" and all(key.removeprefix("-").isdecimal() for key in added)
    ids = pd.Series([*nodes.ids, *(map(int, added) if whole else added)])
    if sparse.issparse(matrix):
        matrix = sparse.vstack([matrix, sparse.csr_array((extra, matrix.shape[1]), dtype=np.float32)], format="csr")
    elif matrix is not None:
        matrix = np.vstack([matrix, np.tile(np.median(matrix, axis=0), (extra, 1))])
    codes, suggested = np.pad(labels.codes, (0, extra), constant_values=-1), np.pad(labels.suggested, (0, extra))
    grown = NodeSet(ids, nodes.columns.reindex(range(len(ids))), matrix, nodes.text_columns)
    return grown, Labels(labels.classes, codes, suggested, labels.notes)
