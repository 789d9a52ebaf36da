"""Edges grouped by one end: the checked form in which kernels take a graph or a sparse matrix."""

from typing import Any, NamedTuple

import numba
import numpy as np

from graphken.kernels.launch import OUTER, balanced_blocks

MAX_NODES = 2**31 - 1  # Kernels hold node indices as int32.


class Rows(NamedTuple):
    """CSR rows. Kernels trust these indices, so build them only with the functions below."""

    starts: np.ndarray
    others: np.ndarray  # the node at each edge's other end
    weights: np.ndarray | None
    edge_ids: np.ndarray | None  # each edge's place in the caller's list
    blocks: np.ndarray
    other_count: int


def checked_indices(indices: np.ndarray, count: int) -> np.ndarray:
    if count > MAX_NODES:
        raise ValueError(f"{count:,} nodes is past the limit of {MAX_NODES:,}")
    if len(indices) and (indices.min() < 0 or indices.max() >= count):
        raise IndexError(f"node indices run from {indices.min()} to {indices.max()}, but there are {count} nodes")
    return np.ascontiguousarray(indices, np.int32)


def rows_of_matrix(matrix: Any) -> Rows:
    """The rows of a SciPy CSR matrix, sharing its arrays where the types allow."""
    starts = matrix.indptr.astype(np.int64, copy=False)
    if starts[0] != 0 or starts[-1] > len(matrix.indices) or (np.diff(starts) < 0).any():
        raise IndexError("the matrix's row pointers are out of order")
    others = checked_indices(matrix.indices, matrix.shape[1])
    weights = np.ascontiguousarray(matrix.data, np.float32)
    return Rows(starts, others, weights, None, balanced_blocks(starts), matrix.shape[1])


def group_edges(
    ends: np.ndarray,
    others: np.ndarray,
    counts: tuple[int, int],
    *,
    loops: int = 0,
    weights: np.ndarray | None = None,
    edge_ids: np.ndarray | None = None,
) -> Rows:
    """Group edges by `ends`, given the node counts of both sides.

    With `loops`, the given self-loops are dropped and each of the first `loops` nodes gets one, of weight 1.
    """
    if any(len(part) != len(ends) for part in (others, weights, edge_ids) if part is not None):
        raise ValueError("the edge arrays differ in length")
    if loops > min(counts) or (loops and edge_ids is not None):
        raise ValueError("self-loops need a node on both sides, and have no edge id")
    starts, grouped, new_weights, new_ids = _counting_sort(
        checked_indices(ends, counts[0]),
        checked_indices(others, counts[1]),
        counts[0],
        loops,
        np.ascontiguousarray(() if weights is None else weights, np.float32),
        np.ascontiguousarray(() if edge_ids is None else edge_ids, np.int64),
    )
    new_weights = new_weights if len(new_weights) else None
    return Rows(starts, grouped, new_weights, None if edge_ids is None else new_ids, balanced_blocks(starts), counts[1])


def ends_of(rows: Rows) -> np.ndarray:
    """The row of each edge."""
    return np.repeat(np.arange(len(rows.starts) - 1, dtype=np.int32), np.diff(rows.starts))


def regroup(rows: Rows) -> Rows:
    """The same edges grouped by their other end."""
    counts = rows.other_count, len(rows.starts) - 1
    return group_edges(rows.others, ends_of(rows), counts, weights=rows.weights, edge_ids=rows.edge_ids)


@numba.njit(**OUTER)
def fingerprint(values: np.ndarray) -> Any:
    """A hash of an integer vector that is much quicker than grouping its edges again."""
    total = np.uint64(0)
    for place in range(len(values)):
        mixed = (np.uint64(values[place]) + (np.uint64(place) << np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        total += (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return total


@numba.njit(**OUTER)
def _counting_sort(
    ends: np.ndarray, others: np.ndarray, count: int, loops: int, weights: np.ndarray, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    # Counts go two places on, so that filling the rows moves each start into its final place.
    starts = np.zeros(count + 2, np.int64)
    for edge in range(len(ends)):
        starts[ends[edge] + 2] += loops == 0 or ends[edge] != others[edge]
    for node in range(count):
        starts[node + 2] += starts[node + 1] + (node < loops)
    grouped = np.empty(starts[-1], np.int32)
    new_weights = np.empty(starts[-1] if len(weights) else 0, np.float32)
    new_ids = np.empty(len(ids), np.int64)
    for edge in range(len(ends) + loops):
        end = other = edge - len(ends)
        if edge < len(ends):
            end = ends[edge]
            other = others[edge]
            if loops and end == other:
                continue
        place = starts[end + 1]
        starts[end + 1] += 1
        grouped[place] = other
        if len(weights):
            new_weights[place] = weights[edge] if edge < len(ends) else 1
        if len(ids):
            new_ids[place] = ids[edge]
    return starts[:-1], grouped, new_weights, new_ids
