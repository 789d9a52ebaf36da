"""An edge table: which columns are its ends, and which nodes they name."""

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
from graphken.io.options import ReadOptions
from graphken.io.roles import IGNORED
from graphken.io.tables.columns import typed
from graphken.io.tables.table import Table
from graphken.runtime import sweeps, workspace

ROWS_AT_ONCE = 2**21
MOST_SLOTS_PER_NODE = 8  # Ids that are numbers are looked up in an array, unless it would be longer than this.
LARGEST_WEIGHT = 1e30  # Weights are summed in single precision, which ends near 3e38.


class ReadEdges(NamedTuple):
    relation: Relation
    added: list[str]  # ids that only the edges name
    roles: dict[str, str]
    notes: tuple[str, ...]


class _Ends(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    stray_edges: np.ndarray  # the rows that name a node which is not listed
    unlisted: list[str]  # those nodes, which are numbered on from the listed ones


@dataclass(frozen=True, eq=False)
class Finder:
    """The rows of the nodes that a column names, or -1."""

    nodes: NodeSet

    @cached_property
    def by_number(self) -> np.ndarray | None:
        """For ids that are whole numbers without large gaps, a plain table is ten times as quick as a hash."""
        ids = self.nodes.ids
        if ids.dtype.kind not in "iu" or ids.min() < 0 or ids.max() >= MOST_SLOTS_PER_NODE * len(ids):
            return None
        rows = np.full(ids.max() + 2, -1, np.int32)  # The spare last slot answers for every id out of range.
        rows[ids.to_numpy()] = np.arange(len(ids))
        return rows

    def rows(self, names: pd.Series) -> np.ndarray:
        if isinstance(names.dtype, np.dtype) and names.dtype.kind == "i" and self.by_number is not None:
            return self.by_number[names.to_numpy().clip(-1, len(self.by_number) - 1)]
        return id_positions(as_text(names), self.nodes.keys)


def read_edges(table: Table, source_nodes: NodeSet, target_nodes: NodeSet, options: ReadOptions) -> ReadEdges:
    if options.missing_nodes not in (None, "add", "drop"):
        raise InputError(f"--missing-nodes must be add or drop, not {options.missing_nodes!r}.")
    notes = []
    if _is_bare_pair(table, options) and _header_is_an_edge(table, source_nodes.keys):
        table = _with_header_as_row(table)
        notes.append(f"{table.name} has no header: its first row was read as an edge.")
    source, target = _end_columns(table, options)
    roles = {source: "source", target: "target"}
    roles |= {name: IGNORED for name in map(table.find, options.ignore) if name}

    ends = _ends(table, {source: source_nodes, target: target_nodes}, allow_unlisted=options.missing_nodes is not None)
    sources, targets, stray_edges, added = ends
    kept: np.ndarray | slice = slice(None)
    if len(stray_edges) and options.missing_nodes == "add":
        notes.append(f"Added {len(added):,} nodes that only the edges name; they follow the listed nodes.")
    elif len(stray_edges):
        notes.append(f"Dropped {len(stray_edges):,} edges to {len(added):,} nodes that are not in the node table.")
        kept = np.isin(np.arange(len(table)), stray_edges, invert=True)
        sources = _without(sources, stray_edges)
        targets = _without(targets, stray_edges)
        added = []

    weight = None if options.weight is None else table.require(options.weight, "--weight")
    rest = table.only([name for name in table.frame.columns if name not in roles or name == weight])
    weights = None
    if weight is not None:
        weights = _weights(rest, weight)[kept]
        roles[weight] = "weight"
    columns = pd.DataFrame({name: typed(rest, name)[kept] for name in rest.frame.columns if name not in roles})
    return ReadEdges(Relation(sources, targets, weights, columns, bool(options.directed)), added, roles, tuple(notes))


def _is_bare_pair(table: Table, options: ReadOptions) -> bool:
    """Whether there are two columns, and nothing says which is the source."""
    if table.no_header or table.frame.shape[1] != 2:
        return False
    return not (options.source or options.target or table.find("source") or table.find("target"))


def _header_is_an_edge(table: Table, keys: pa.Array) -> bool:
    if not table.separator:  # Only a text file can lack its header.
        return False
    return bool((positions(as_text(pd.Series(table.frame.columns)), keys) >= 0).any())


def _with_header_as_row(table: Table) -> Table:
    names = ["source", "target"]
    first_row = pd.DataFrame([table.frame.columns], index=[1], columns=names).astype(table.frame.dtypes.iloc[0])
    return Table(pd.concat([first_row, table.frame.set_axis(names, axis=1)]), table.name, table.separator)


def _end_columns(table: Table, options: ReadOptions) -> tuple[str, str]:
    if table.no_header:
        usual_source, usual_target = "1", "2"
    elif _is_bare_pair(table, options):
        usual_source, usual_target = table.frame.columns
    else:
        usual_source, usual_target = "source", "target"
    source = table.require(options.source or usual_source, "--source")
    target = table.require(options.target or usual_target, "--target")
    if source == target:
        raise InputError(f"--source and --target both name {source!r}. An edge needs two columns.")
    return source, target


def _ends(table: Table, nodes_by_column: dict[str, NodeSet], allow_unlisted: bool) -> _Ends:
    """The source column comes first."""
    finders = {nodes: Finder(nodes) for nodes in nodes_by_column.values()}
    ends = []
    strays = [np.zeros(0, int)]
    first_stray = (len(table), "")  # its row and the id
    unlisted: dict[str, int] = {}
    for column, nodes in nodes_by_column.items():
        end = workspace.empty((len(table),), np.int32)
        # Finding text builds a table of all ids, so a chunk is at least as long.
        for start, names in table.chunks(column, max(ROWS_AT_ONCE, len(nodes))):
            rows = finders[nodes].rows(names)
            absent = np.flatnonzero(rows < 0)
            if len(absent):
                ids = as_text(names.iloc[absent])
                if ids.null_count:
                    row = start + absent[pc.index(ids.is_null(), True).as_py()]
                    raise InputError(f"{table.place(row)}: {column!r} is blank. Fill it in or remove the row.")
                rows[absent] = len(nodes) + _numbered(ids, unlisted)
                strays.append(start + absent)
                first_stray = min(first_stray, (start + absent[0], ids[0].as_py()))
            workspace.write(end, start, rows)
        ends.append(end)
    stray_edges = np.unique(np.concatenate(strays))
    if len(stray_edges) and not allow_unlisted:
        row, node = first_stray
        raise InputError(
            f"{table.place(row)}: the node {node!r} is not in the node table ({len(stray_edges):,} such edges). "
            "Correct the id, or pass --missing-nodes add or --missing-nodes drop."
        )
    return _Ends(ends[0], ends[1], stray_edges, list(unlisted))


def _numbered(ids: pa.Array, numbers: dict[str, int]) -> np.ndarray:
    """Each id's number. An id that is new is added to `numbers` with the next one."""
    distinct = pc.unique(ids)
    distinct_numbers = np.array([numbers.setdefault(name, len(numbers)) for name in distinct.to_pylist()])
    return distinct_numbers[positions(ids, distinct)]


def _without(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """As `np.delete` with sorted places, for an array that may be on disk."""
    kept = workspace.empty((len(values) - len(places),), values.dtype)
    for block in sweeps.blocks(len(values), ROWS_AT_ONCE):
        low, high = np.searchsorted(places, [block.start, block.stop])
        remaining = np.delete(workspace.read(values, block), places[low:high] - block.start)
        workspace.write(kept, block.start - low, remaining)
    return kept


def _weights(table: Table, column: str) -> np.ndarray:
    values = typed(table, column)
    if values.dtype.kind != "f":
        values = pd.to_numeric(values.astype(str), errors="coerce")
    weights = values.to_numpy(float)
    valid = (weights >= 0) & (weights < LARGEST_WEIGHT)
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(
            f"{table.place(row)}: the weight {str(table.frame[column].iloc[row])!r} is not a number of 0 or more. "
            "Correct it, or leave out --weight to use the column as an amount."
        )
    return weights
