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
from graphken.io.options import ReadOptions
from graphken.io.roles import IGNORED, REPLACED
from graphken.io.tables.columns import typed
from graphken.io.tables.table import Table
from graphken.runtime import workspace


class ReadNodes(NamedTuple):
    nodes: NodeSet
    labels: Labels
    roles: dict[str, str]


def read_nodes(table: Table, options: ReadOptions, with_labels: bool) -> ReadNodes:
    """Unless `with_labels`, a label column is left unused."""
    if not len(table):
        raise InputError(f"{table.name} has no rows under its header. It needs a row for each node.")
    usual_id = "1" if table.no_header else "id"
    id_column = table.require(options.id or usual_id, "--id")
    if options.label and with_labels:
        label_column: str | None = table.require(options.label, "--label")
    else:
        label_column = table.find(options.label or "label")
    roles = _roles(table, id_column, label_column, options.ignore, with_labels)

    register = table.only([name for name, role in roles.items() if role in ("id", "label", "suggested")])
    if label_column is not None and with_labels:
        labels = label_sources.from_column(register, label_column, options.unlabelled)
    else:
        labels = Labels.none(len(table))
    keys = distinct_keys(register, id_column, labels, "node")
    ids = register.frame[id_column].reset_index(drop=True)

    text_columns = tuple(table.require(name, "--text") for name in options.text)
    columns = _columns(table, [name for name in table.frame.columns if name not in roles], text_columns)
    matrix = None if options.features is None else read_features(options.features, keys)
    return ReadNodes(NodeSet(ids, columns, matrix, text_columns), labels, roles)


def _columns(table: Table, names: list[str], text_columns: tuple[str, ...]) -> pd.DataFrame:
    """Read one at a time. Numbers share one array, since together they may be larger than memory."""
    float_types = {
        name: dtype
        for name, dtype in table.frame.dtypes[names].items()
        if dtype.kind == "f" and name not in text_columns
    }
    places = {name: place for place, name in enumerate(float_types)}
    precision = np.float32 if all(dtype == np.float32 for dtype in float_types.values()) else float
    numbers = workspace.empty((len(places), len(table)), precision)
    columns = {}
    for name in names:
        in_memory = table.only([name])
        if name in text_columns:
            columns[name] = pd.arrays.ArrowExtensionArray(as_text(in_memory.frame[name]))
        elif name in places:
            workspace.write(numbers, places[name], typed(in_memory, name).to_numpy()[None])
            columns[name] = np.asarray(numbers[places[name]])
        else:
            columns[name] = typed(in_memory, name).array
    return pd.DataFrame(columns, index=range(len(table)), copy=False)


def _roles(
    table: Table, id_column: str, label_column: str | None, ignore: Sequence[str], with_labels: bool
) -> dict[str, str]:
    """The columns that are not features. A label column that is not in use would give the answer away."""
    claims = [  # Of two claims to a column, the later wins.
        *((table.find(name), IGNORED) for name in ignore),
        (table.find("label"), REPLACED),
        (table.find("suggested"), "suggested" if with_labels else REPLACED),
        (label_column, "label" if with_labels else REPLACED),
        (id_column, "id"),
    ]
    return {name: role for name, role in claims if name is not None}


def distinct_keys(table: Table, id_column: str, labels: Labels, noun: str) -> pa.Array:
    """The ids as text. A blank or a repeat is refused."""
    keys = as_text(table.frame[id_column])
    first_rows = positions(keys, keys)
    is_wrong = first_rows != np.arange(len(keys))
    if not is_wrong.any():
        return keys
    row = int(is_wrong.argmax())
    first_row = first_rows[row]
    if first_row < 0:
        raise InputError(f"{table.place(row)}: {id_column!r} is blank. Give every {noun} an id.")
    earlier, later = labels.given[[first_row, row]]
    if earlier != later and None not in (earlier, later):
        raise label_sources.two_labels(table, row, keys[row].as_py(), earlier, later)
    raise InputError(
        f"{table.place(row)}: the id {keys[row].as_py()!r} is also in row {table.frame.index[first_row]}. "
        f"Keep one row per {noun}."
    )


def with_added(nodes: NodeSet, labels: Labels, added: list[str]) -> tuple[NodeSet, Labels]:
    """Append unlabelled nodes whose features are all missing."""
    ids_are_numbers = nodes.ids.dtype.kind in "iu" and all(key.removeprefix("-").isdecimal() for key in added)
    added_ids = [int(key) for key in added] if ids_are_numbers else added
    ids = pd.Series([*nodes.ids, *added_ids])
    columns = nodes.columns.reindex(range(len(ids)))
    grown = NodeSet(ids, columns, _with_filler_rows(nodes.matrix, len(added)), nodes.text_columns)

    codes = np.pad(labels.codes, (0, len(added)), constant_values=-1)
    suggested = np.pad(labels.suggested, (0, len(added)))
    return grown, Labels(labels.classes, codes, suggested, labels.notes)


def _with_filler_rows(matrix: Any, count: int) -> Any:
    """A matrix has no blanks, so a sparse one gets rows of zeros and a dense one rows of medians."""
    if matrix is None:
        return None
    if sparse.issparse(matrix):
        return sparse.vstack([matrix, sparse.csr_array((count, matrix.shape[1]), dtype=np.float32)], format="csr")
    return np.vstack([matrix, np.tile(np.median(matrix, axis=0), (count, 1))])
