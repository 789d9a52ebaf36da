"""An edge table: which columns are its ends, and which nodes they name."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.data.cells import as_text, positions, typed
from graphken.data.graph import Relation
from graphken.data.tables import Table
from graphken.errors import InputError


class ReadEdges(NamedTuple):
    relation: Relation
    added: list[str]  # ids that only the edges name
    roles: dict[str, str]
    notes: tuple[str, ...]


def read_edges(
    table: Table,
    keys: pa.Array,
    *,
    source: str | None,
    target: str | None,
    weight: str | None,
    directed: bool,
    missing_nodes: str | None,
    ignore: Collection[str],
) -> ReadEdges:
    if missing_nodes not in (None, "add", "drop"):
        raise InputError(f"--missing-nodes must be add or drop, not {missing_nodes!r}.")
    notes: list[str] = []
    if table.frame.shape[1] == 2 and not (source or target or table.find("source") or table.find("target")):
        table, rows = _with_header(table, keys), len(table.frame)
        notes += [f"{table.name} has no header: its first row was read as an edge."] * (len(table.frame) > rows)
        source, target = table.frame.columns
    source, target = table.require(source or "source", "--source"), table.require(target or "target", "--target")
    if source == target:
        raise InputError(f"--source and --target both name {source!r}. An edge needs two columns.")
    roles = {source: "source", target: "target"} | {
        name: "not used: ignored" for name in map(table.find, ignore) if name
    }
    names = pa.concat_arrays([_ends(table, source), _ends(table, target)])
    ends = positions(names, keys)
    kept, added = np.minimum(*ends.reshape(2, -1)) >= 0, []
    if not kept.all():
        strangers = pc.unique(names.filter(ends < 0))
        if missing_nodes == "add":
            ends, added = positions(names, pa.concat_arrays([keys, strangers])), strangers.to_pylist()
            kept[:] = True
            notes.append(f"Added {len(added):,} nodes that only the edges name; they follow the listed nodes.")
        elif missing_nodes == "drop":
            notes.append(f"Dropped {(~kept).sum():,} edges to {len(strangers):,} nodes that are not in the node table.")
        else:
            row = int(np.argmin(kept))
            name = names[row if ends[row] < 0 else row + len(kept)].as_py()
            raise InputError(
                f"{table.place(row)}: the node {name!r} is not in the node table ({(~kept).sum():,} such edges). "
                "Correct the id, or pass --missing-nodes add or --missing-nodes drop."
            )
    weights = None
    if weight is not None:
        weight = table.require(weight, "--weight")
        weights, roles[weight] = _weights(table, weight)[kept], "weight"
    columns = {name: typed(table, name)[kept] for name in table.frame.columns if name not in roles}
    roles |= {name: "not used: text on edges" for name, column in columns.items() if column.dtype.kind not in "fM"}
    measured = pd.DataFrame({name: column for name, column in columns.items() if name not in roles})
    sources, targets = ends.reshape(2, -1)[:, kept]
    return ReadEdges(Relation(sources, targets, weights, measured, directed), added, roles, tuple(notes))


def _with_header(table: Table, keys: pa.Array) -> Table:
    """Two columns need no names: a header made of node ids is the first edge."""
    first = pd.DataFrame([table.frame.columns], index=[1], columns=["source", "target"])
    if not table.separator or (positions(as_text(first.iloc[0]), keys) < 0).all():
        return table
    frame = pd.concat([first.astype(table.frame.dtypes.iloc[0]), table.frame.set_axis(first.columns, axis=1)])
    return Table(frame, table.name, table.separator)


def _ends(table: Table, column: str) -> pa.Array:
    names = as_text(table.frame[column])
    if names.null_count:
        row = pc.index(names.is_null(), True).as_py()
        raise InputError(f"{table.place(row)}: {column!r} is blank. Fill it in or remove the row.")
    return names


def _weights(table: Table, column: str) -> np.ndarray:
    values = typed(table, column)
    weights = (values if values.dtype.kind == "f" else pd.to_numeric(values.astype(str), errors="coerce")).to_numpy(
        float
    )
    if not (valid := (weights >= 0) & (weights < 1e30)).all():
        row = int(valid.argmin())
        raise InputError(
            f"{table.place(row)}: the weight {str(table.frame[column].iloc[row])!r} is not a number of 0 or more. "
            "Correct it, or leave out --weight to use the column as an amount."
        )
    return weights
