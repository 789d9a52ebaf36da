"""An edge table: which columns are its ends, and which nodes they name."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.core.cells import as_text, id_positions, positions
from graphken.core.graph import NodeSet, Relation
from graphken.errors import InputError
from graphken.io.tables.columns import typed
from graphken.io.tables.table import Table
from graphken.runtime import sweeps, workspace

ROWS_AT_ONCE = 2**21


class ReadEdges(NamedTuple):
    relation: Relation
    added: list[str]  # ids that only the edges name
    roles: dict[str, str]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Finder:
    """The rows of the nodes that a column names, or -1."""

    nodes: NodeSet

    @cached_property
    def by_number(self) -> np.ndarray | None:
        """For ids that are whole numbers without large gaps, a plain table is ten times as quick as a hash."""
        if self.nodes.ids.dtype.kind not in "iu" or not 0 <= self.nodes.ids.min() <= self.nodes.ids.max() < 8 * len(
            self.nodes
        ):
            return None
        rows = np.full(self.nodes.ids.max() + 2, -1, np.int32)
        rows[self.nodes.ids.to_numpy()] = np.arange(len(self.nodes))
        return rows

    def rows(self, names: pd.Series) -> np.ndarray:
        if isinstance(names.dtype, np.dtype) and names.dtype.kind == "i" and self.by_number is not None:
            return self.by_number[names.to_numpy().clip(-1, len(self.by_number) - 1)]
        return id_positions(as_text(names), self.nodes.keys)


def read_edges(
    table: Table,
    node_sets: tuple[NodeSet, NodeSet],
    *,
    source: str | None,
    target: str | None,
    weight: str | None,
    directed: bool,
    missing_nodes: str | None,
    ignore: Collection[str],
) -> ReadEdges:
    """`node_sets` are those of the sources and of the targets."""
    if missing_nodes not in (None, "add", "drop"):
        raise InputError(f"--missing-nodes must be add or drop, not {missing_nodes!r}.")
    notes: list[str] = []
    if table.no_header:
        source, target = source or "1", target or "2"
    if table.frame.shape[1] == 2 and not (source or target or table.find("source") or table.find("target")):
        table, rows = _with_header(table, node_sets[0].keys), len(table)
        notes += [f"{table.name} has no header: its first row was read as an edge."] * (len(table) > rows)
        source, target = table.frame.columns
    source, target = table.require(source or "source", "--source"), table.require(target or "target", "--target")
    if source == target:
        raise InputError(f"--source and --target both name {source!r}. An edge needs two columns.")
    roles = {source: "source", target: "target"} | {
        name: "not used: ignored" for name in map(table.find, ignore) if name
    }
    ends, lost, strangers = _ends(table, (source, target), node_sets, missing_nodes)
    kept: np.ndarray | slice = slice(None)
    if len(lost) and missing_nodes == "add":
        notes.append(f"Added {len(strangers):,} nodes that only the edges name; they follow the listed nodes.")
    elif len(lost):
        notes.append(f"Dropped {len(lost):,} edges to {len(strangers):,} nodes that are not in the node table.")
        kept = np.isin(np.arange(len(table)), lost, invert=True)
        ends = [_without(own, lost) for own in ends]
        strangers = []
    rest = table.only([name for name in table.frame.columns if name not in roles or name == table.find(weight or "")])
    weights = None
    if weight is not None:
        weight = table.require(weight, "--weight")
        weights, roles[weight] = _weights(rest, weight)[kept], "weight"
    columns = {name: typed(rest, name)[kept] for name in rest.frame.columns if name not in roles}
    roles |= {name: "not used: text on edges" for name, column in columns.items() if column.dtype.kind not in "fM"}
    measured = pd.DataFrame({name: column for name, column in columns.items() if name not in roles})
    return ReadEdges(Relation(ends[0], ends[1], weights, measured, directed), strangers, roles, tuple(notes))


def _ends(
    table: Table, columns: tuple[str, str], node_sets: tuple[NodeSet, NodeSet], missing_nodes: str | None
) -> tuple[list[np.ndarray], np.ndarray, list[str]]:
    """The ends as row numbers, the edges that name a node which is not listed, and those names."""
    ends, lost, first = [], [np.zeros(0, int)], (len(table), "")
    strangers: dict[str, int] = {}
    finders = {nodes: Finder(nodes) for nodes in node_sets}
    for column, nodes in zip(columns, node_sets, strict=True):
        ends.append(workspace.empty((len(table),), np.int32))
        # Finding text builds a table of all ids, so a chunk is at least as long.
        for start, names in table.chunks(column, max(ROWS_AT_ONCE, len(nodes))):
            rows = finders[nodes].rows(names)
            if len(absent := np.flatnonzero(rows < 0)):
                text = as_text(names.iloc[absent])
                if text.null_count:
                    row = start + absent[pc.index(text.is_null(), True).as_py()]
                    raise InputError(f"{table.place(row)}: {column!r} is blank. Fill it in or remove the row.")
                distinct, first = pc.unique(text), min(first, (start + absent[0], text[0].as_py()))
                places = np.array([strangers.setdefault(name, len(strangers)) for name in distinct.to_pylist()])
                rows[absent] = len(nodes) + places[positions(text, distinct)]
                lost.append(start + absent)
            workspace.write(ends[-1], start, rows)
    edges = np.unique(np.concatenate(lost))
    if len(edges) and missing_nodes is None:
        raise InputError(
            f"{table.place(first[0])}: the node {first[1]!r} is not in the node table ({len(edges):,} such edges). "
            "Correct the id, or pass --missing-nodes add or --missing-nodes drop."
        )
    return ends, edges, list(strangers)


def _without(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    kept = workspace.empty((len(values) - len(places),), values.dtype)
    for block in sweeps.blocks(len(values), ROWS_AT_ONCE):
        low, high = np.searchsorted(places, [block.start, block.stop])
        workspace.write(
            kept, block.start - low, np.delete(workspace.read(values, block), places[low:high] - block.start)
        )
    return kept


def _with_header(table: Table, keys: pa.Array) -> Table:
    """Two columns need no names: a header made of node ids is the first edge."""
    first = pd.DataFrame([table.frame.columns], index=[1], columns=["source", "target"])
    if not table.separator or (positions(as_text(first.iloc[0]), keys) < 0).all():
        return table
    frame = pd.concat([first.astype(table.frame.dtypes.iloc[0]), table.frame.set_axis(first.columns, axis=1)])
    return Table(frame, table.name, table.separator)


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
