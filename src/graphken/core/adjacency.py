"""From lists of edges to a sparse matrix, sorted a range of rows at a time so that it may be larger than memory."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from graphken.core.packed import bounds, spans
from graphken.runtime import checkpoints, sweeps, threads, workspace

EDGES_AT_ONCE = 2**20
ENTRIES_PER_MARK = 2**16  # Ranges of rows start and end at marks.
MOST_MARKS = 2**14
MOST_STORED_ONES = 2**22  # From this many entries, the weights of an unweighted graph take no memory.

# An entry is sorted as one 64-bit key: its row, its column, and a last bit that marks an edge turned round.
COLUMN_BITS = 31
ROW_SHIFT = COLUMN_BITS + 1


class EdgeList(NamedTuple):
    """Ends count from the start of their own node set."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    source_start: int = 0
    target_start: int = 0


class _Entries(NamedTuple):
    keys: np.ndarray
    weights: np.ndarray  # empty if the graph has none


class _SortedRuns(NamedTuple):
    """Runs of entries, one after another, each sorted by itself."""

    entries: _Entries
    marks: np.ndarray  # row numbers, from 0 to the number of nodes
    cuts: np.ndarray  # by run and mark: where the run's entries from that row on start


class _RowRange(NamedTuple):
    counts: np.ndarray  # each row's number of entries
    columns: np.ndarray
    weights: np.ndarray  # empty if the graph has none


def adjacency_of(lists: Sequence[EdgeList], node_count: int, directed: bool) -> sparse.csr_array:
    """Entry (i, j) weighs the edge j -> i. Repeats add their weights, or count once when there are none.

    Unless `directed`, the larger of the two directions counts, so that listing each edge both ways changes nothing.
    """
    state = checkpoints.kept(partial(_sorted, lists, node_count, directed), "edges", lists, node_count, directed)
    count = int(state["starts"][-1])
    if state["weights"] is not None:
        weights = state["weights"][:count]
    elif count < MOST_STORED_ONES:
        weights = np.ones(count, np.float32)
    else:
        weights = np.broadcast_to(np.float32(1), count)
    matrix = sparse.csr_array((node_count, node_count), dtype=np.float32)
    # Set directly, since SciPy's checks would read and copy the arrays.
    matrix.data = weights
    matrix.indices = state["others"][:count]
    matrix.indptr = state["starts"]
    matrix.has_canonical_format = True
    return matrix


def rows_of(matrix: sparse.csr_array, rows: sweeps.Rows) -> sparse.csr_array:
    """Some rows of such a matrix, in memory."""
    starts = matrix.indptr
    if isinstance(rows, slice):
        places: Any = slice(starts[rows.start], starts[rows.stop])
        counts = np.diff(starts[rows.start : rows.stop + 1])
    else:
        places = spans(starts, rows)
        counts = starts[rows + 1] - starts[rows]
    weights = np.ascontiguousarray(workspace.read(matrix.data, places))
    columns = workspace.read(matrix.indices, places)
    return sparse.csr_array((weights, columns, bounds(counts).astype(np.int32)), (len(counts), matrix.shape[1]))


def _sorted(lists: Sequence[EdgeList], node_count: int, directed: bool) -> dict[str, Any]:
    """The matrix's three arrays, by a merge sort: a range of rows takes its share of every sorted run."""
    weighted = any(edges.weights is not None for edges in lists)
    runs = _sorted_runs(lists, node_count, directed, weighted)
    limits = _range_limits(runs.cuts)
    range_count = len(limits) - 1

    def merge(place: int) -> _RowRange:
        return _merged(runs, limits[place], limits[place + 1], weighted)

    most_entries = len(runs.entries.keys)
    columns = workspace.empty((most_entries,), np.int32)
    weights = workspace.empty((most_entries,), np.float32) if weighted else None
    counts = []
    filled = 0
    for rows in threads.in_threads(merge, range(range_count), range_count > 2):
        workspace.write(columns, filled, rows.columns)
        if weights is not None:
            workspace.write(weights, filled, rows.weights)
        counts.append(rows.counts)
        filled += len(rows.columns)
    starts = bounds(np.concatenate(counts))
    if filled <= np.iinfo(np.int32).max:
        starts = starts.astype(np.int32)
    return {"starts": starts, "others": columns, "weights": weights}


def _sorted_runs(lists: Sequence[EdgeList], node_count: int, directed: bool, weighted: bool) -> _SortedRuns:
    entries_per_edge = 1 if directed else 2
    total = entries_per_edge * sum(len(edges.sources) for edges in lists)
    keys = workspace.empty((total,), np.int64)
    weights = workspace.empty((total if weighted else 0,), np.float32)
    runs = [(edges, block) for edges in lists for block in sweeps.blocks(len(edges.sources), EDGES_AT_ONCE)]
    offsets = bounds([entries_per_edge * (block.stop - block.start) for _, block in runs])
    gaps = min(node_count, total // ENTRIES_PER_MARK + 1, MOST_MARKS)
    marks = np.unique(np.linspace(0, node_count, gaps + 1).astype(np.int64))

    def sort_run(place: int) -> np.ndarray:
        edges, block = runs[place]
        entries = _in_order(_entries_of(edges, block, directed, weighted))
        workspace.write(keys, offsets[place], entries.keys)
        if weighted:
            workspace.write(weights, offsets[place], entries.weights)
        return offsets[place] + np.searchsorted(entries.keys, marks << ROW_SHIFT)

    cuts = list(threads.in_threads(sort_run, range(len(runs)), len(runs) > 2))
    return _SortedRuns(_Entries(keys, weights), marks, np.array(cuts, np.int64).reshape(-1, len(marks)))


def _range_limits(cuts: np.ndarray) -> np.ndarray:
    """The marks at which to divide the rows, so that a range has about the entries of one undirected run."""
    entries_before_mark = (cuts - cuts[:, :1]).sum(axis=0)
    range_of_mark = entries_before_mark // (2 * EDGES_AT_ONCE)
    first_marks = np.flatnonzero(np.diff(range_of_mark)) + 1
    last_mark = cuts.shape[1] - 1
    return np.unique([0, *first_marks, last_mark])


def _merged(runs: _SortedRuns, first_mark: int, last_mark: int, weighted: bool) -> _RowRange:
    """The rows between two marks, without self-loops and edges of no weight."""
    shares = [slice(start, stop) for start, stop in runs.cuts[:, [first_mark, last_mark]]]
    if not shares:  # There are no edges.
        shares = [slice(0, 0)]
    entries = _Entries(
        np.concatenate([workspace.read(runs.entries.keys, share) for share in shares]),
        np.concatenate([workspace.read(runs.entries.weights, share) for share in shares]),
    )
    entries = _distinct(_in_order(entries))
    rows = entries.keys >> COLUMN_BITS
    columns = (entries.keys & (2**COLUMN_BITS - 1)).astype(np.int32)
    weights = entries.weights
    kept = rows != columns
    if weighted:
        kept &= weights > 0
        weights = weights[kept]
    row_starts = np.searchsorted(rows[kept], np.arange(runs.marks[first_mark], runs.marks[last_mark] + 1))
    return _RowRange(np.diff(row_starts), columns[kept], weights)


def _entries_of(edges: EdgeList, block: slice, directed: bool, weighted: bool) -> _Entries:
    sources = workspace.read(edges.sources, block).astype(np.int64) + edges.source_start
    targets = workspace.read(edges.targets, block).astype(np.int64) + edges.target_start
    if not weighted:
        weights = np.zeros(0)
    elif edges.weights is None:  # Another relation has weights.
        weights = np.ones(len(sources))
    else:
        weights = edges.weights[block]
    keys = targets << ROW_SHIFT | sources << 1
    if directed:
        return _Entries(keys, weights)
    turned_round = sources << ROW_SHIFT | targets << 1 | 1
    return _Entries(np.concatenate([keys, turned_round]), np.tile(weights, 2))


def _in_order(entries: _Entries) -> _Entries:
    if not len(entries.weights):
        entries.keys.sort()
        return entries
    order = np.argsort(entries.keys, kind="stable")
    return _Entries(entries.keys[order], entries.weights[order])


def _distinct(entries: _Entries) -> _Entries:
    """One entry for each row and column, with keys that have lost their last bit."""
    keys, weights = entries
    if len(weights):  # Repeats in one direction add up.
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        keys = keys[firsts]
        weights = np.add.reduceat(weights, firsts)
    keys >>= 1
    is_first = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    if len(weights):  # Of the two directions, the larger counts.
        weights = np.maximum.reduceat(weights, np.flatnonzero(is_first))
    return _Entries(keys[is_first], weights)
