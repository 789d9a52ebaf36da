"""A node table: its ids, its labels, and its other columns as features."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from graphken.core.cells import as_text, positions
from graphken.core.graph import NodeSet
from graphken.core.labels import Labels
from graphken.errors import InputError
from graphken.io import labels as label_sources
from graphken.io.one_graph.matrices import read_features
from graphken.io.tables.columns import typed
from graphken.io.tables.table import Table
from graphken.runtime import workspace


class ReadNodes(NamedTuple):
    nodes: NodeSet
    labels: Labels
    roles: dict[str, str]


def read_nodes(
    table: Table,
    *,
    id: str | None,
    label: str | None,
    own_labels: bool,
    unlabelled: Sequence[Any],
    features: Any,
    text: Sequence[str],
    ignore: Sequence[str],
) -> ReadNodes:
    """Without `own_labels`, a label column is left unused."""
    if not len(table):
        raise InputError(f"{table.name} has no rows under its header. It needs a row for each node.")
    id_column = table.require(id or ("1" if table.no_header else "id"), "--id")
    label_column = table.require(label, "--label") if label and own_labels else table.find(label or "label")
    roles = _roles(table, id_column, label_column, ignore, replaced=not own_labels)
    listing = table.only([name for name, role in roles.items() if role in ("id", "label", "suggested")])
    found = Labels.none(len(table))
    if label_column is not None and own_labels:
        found = label_sources.from_column(listing, label_column, unlabelled)
    keys = distinct_keys(listing, id_column, found, "node")
    text_columns = tuple(table.require(name, "--text") for name in text)
    columns = _columns(table, [name for name in table.frame.columns if name not in roles], text_columns)
    matrix = None if features is None else read_features(features, keys)
    return ReadNodes(
        NodeSet(listing.frame[id_column].reset_index(drop=True), columns, matrix, text_columns), found, roles
    )


def _columns(table: Table, names: list[str], text_columns: tuple[str, ...]) -> pd.DataFrame:
    """Read one at a time. Numbers share one array, since together they may be larger than memory."""
    types = {name: dtype for name, dtype in table.frame.dtypes[names].items() if name not in text_columns}
    floats = {name: place for place, name in enumerate(name for name, dtype in types.items() if dtype.kind == "f")}
    single = all(types[name] == np.float32 for name in floats)
    numbers = workspace.empty((len(floats), len(table)), np.float32 if single else float)
    columns = {}
    for name in names:
        own = table.only([name])
        if name in text_columns:
            columns[name] = pd.arrays.ArrowExtensionArray(as_text(own.frame[name]))
        elif name in floats:
            workspace.write(numbers, floats[name], typed(own, name).to_numpy()[None])
            columns[name] = np.asarray(numbers[floats[name]])
        else:
            columns[name] = typed(own, name).array
    return pd.DataFrame(columns, index=range(len(table)), copy=False)


def _roles(
    table: Table, id_column: str, label_column: str | None, ignore: Sequence[str], replaced: bool
) -> dict[str, str]:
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


def with_added(nodes: NodeSet, labels: Labels, added: list[str]) -> tuple[NodeSet, Labels]:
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
