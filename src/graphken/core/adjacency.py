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


class EdgeList(NamedTuple):
    """Ends count from the start of their own node set."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None
    source_start: int = 0
    target_start: int = 0


def adjacency_of(lists: Sequence[EdgeList], node_count: int, directed: bool) -> sparse.csr_array:
    """Entry (i, j) weighs the edge j -> i. Repeats add their weights, or count once when there are none.

    Unless `directed`, the larger of the two directions counts, so that listing each edge both ways changes nothing.
    """
    state = checkpoints.kept(partial(_sorted, lists, node_count, directed), "edges", lists, node_count, directed)
    count = int(state["starts"][-1])
    if state["weights"] is not None:
        weights = state["weights"][:count]
    else:  # A long list of ones is not stored.
        weights = np.ones(count, np.float32) if count < 2**22 else np.broadcast_to(np.float32(1), count)
    matrix = sparse.csr_array((node_count, node_count), dtype=np.float32)
    # Set directly, since SciPy's checks would read and copy the arrays.
    matrix.data, matrix.indices, matrix.indptr = weights, state["others"][:count], state["starts"]
    matrix.has_canonical_format = True
    return matrix


def rows_of(matrix: sparse.csr_array, rows: sweeps.Rows) -> sparse.csr_array:
    """Some rows of such a matrix, in memory."""
    starts = matrix.indptr
    if isinstance(rows, slice):
        places: Any = slice(starts[rows.start], starts[rows.stop])
        counts = np.diff(starts[rows.start : rows.stop + 1])
    else:
        places, counts = spans(starts, rows), starts[rows + 1] - starts[rows]
    weights, others = (workspace.read(part, places) for part in (matrix.data, matrix.indices))
    return sparse.csr_array(
        (np.ascontiguousarray(weights), others, bounds(counts).astype(np.int32)), (len(counts), matrix.shape[1])
    )


def _sorted(lists: Sequence[EdgeList], node_count: int, directed: bool) -> dict[str, Any]:
    """Each run of edges is sorted into a list of keys. A range of rows then takes its share of every run."""
    weighted = any(own.weights is not None for own in lists)
    total = sum(len(own.sources) for own in lists) * (2 - directed)
    keys, values = workspace.empty((total,), np.int64), workspace.empty((total * weighted,), np.float32)
    runs = [(own, block) for own in lists for block in sweeps.blocks(len(own.sources), EDGES_AT_ONCE)]
    offsets = bounds([(block.stop - block.start) * (2 - directed) for _, block in runs])
    marks = np.unique(
        np.linspace(0, node_count, 1 + min(node_count, total // ENTRIES_PER_MARK + 1, 2**14)).astype(np.int64)
    )

    def sort_run(place: int) -> np.ndarray:
        own, weights = _keys(*runs[place], directed, weighted)
        workspace.write(keys, offsets[place], own)
        if weighted:
            workspace.write(values, offsets[place], weights)
        return offsets[place] + np.searchsorted(own, marks << 32)

    cuts = np.array(list(threads.in_threads(sort_run, range(len(runs)), len(runs) > 2)), np.int64).reshape(
        -1, len(marks)
    )
    before = (cuts - cuts[:, :1]).sum(0)  # the entries before each mark
    chosen = np.unique([0, *np.flatnonzero(np.diff(before // (2 * EDGES_AT_ONCE))) + 1, len(marks) - 1])

    def merge_range(place: int) -> tuple[np.ndarray, ...]:
        first, last = chosen[place], chosen[place + 1]
        shares = [slice(low, high) for low, high in cuts[:, [first, last]]] or [slice(0, 0)]
        own, weights = (np.concatenate([workspace.read(array, share) for share in shares]) for array in (keys, values))
        own, weights = _distinct(*_in_order(own, weights))
        rows, others = own >> 31, (own & (2**31 - 1)).astype(np.int32)
        kept = (rows != others) & (weights > 0 if weighted else True)
        counts = np.diff(np.searchsorted(rows[kept], np.arange(marks[first], marks[last] + 1)))
        return counts, others[kept], weights[kept] if weighted else weights

    others, weights = workspace.empty((total,), np.int32), workspace.empty((total,), np.float32) if weighted else None
    counts, filled = [], 0
    for own_counts, own_others, own_weights in threads.in_threads(merge_range, range(len(chosen) - 1), len(chosen) > 3):
        workspace.write(others, filled, own_others)
        if weights is not None:
            workspace.write(weights, filled, own_weights)
        counts.append(own_counts)
        filled += len(own_others)
    starts = bounds(np.concatenate(counts))
    return {"starts": starts.astype(np.int32) if filled < 2**31 else starts, "others": others, "weights": weights}


def _keys(edges: EdgeList, block: slice, directed: bool, weighted: bool) -> tuple[np.ndarray, np.ndarray]:
    """The row, the column, and a last bit that marks an edge turned round."""
    sources = workspace.read(edges.sources, block).astype(np.int64) + edges.source_start
    targets = workspace.read(edges.targets, block).astype(np.int64) + edges.target_start
    keys = np.concatenate([targets << 32 | sources << 1, *([] if directed else [sources << 32 | targets << 1 | 1])])
    weights = np.ones(weighted * len(sources)) if edges.weights is None else edges.weights[block]
    return _in_order(keys, np.tile(weights, 2 - directed))


def _in_order(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not len(weights):
        keys.sort()
        return keys, weights
    order = np.argsort(keys, kind="stable")
    return keys[order], weights[order]


def _distinct(keys: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Without the last bit."""
    if len(weights):
        first = np.flatnonzero(np.diff(keys, prepend=-1))
        keys, weights = keys[first], np.add.reduceat(weights, first)
    keys >>= 1
    fresh = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    return keys[fresh], np.maximum.reduceat(weights, np.flatnonzero(fresh)) if len(weights) else weights
