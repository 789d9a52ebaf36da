"""Edges grouped by one end: the checked form in which kernels take a graph or a sparse matrix."""

from typing import Any, NamedTuple

import numba
import numpy as np

from graphken.kernels.launch import balanced_blocks

MAX_NODES = 2**31 - 1


class Rows(NamedTuple):
    """CSR rows. Kernels trust these indices, so build them only with the functions below."""

    starts: np.ndarray
    others: np.ndarray  # the node at each edge's other end
    weights: np.ndarray | None
    blocks: np.ndarray
    other_count: int


def _check_indices(indices: np.ndarray, count: int) -> None:
    if count > MAX_NODES:
        raise ValueError(f"{count:,} nodes is past the limit of {MAX_NODES:,}")
    if len(indices) and (indices.min() < 0 or indices.max() >= count):
        raise IndexError(f"indices run from {indices.min()} to {indices.max()}, outside 0 to {count - 1}")


def rows_of_matrix(matrix: Any) -> Rows:
    """The rows of a SciPy CSR matrix, sharing its arrays where the types allow."""
    _check_indices(matrix.indices, matrix.shape[1])
    starts = matrix.indptr.astype(np.int64, copy=False)
    if starts[0] != 0 or starts[-1] > len(matrix.indices) or (np.diff(starts) < 0).any():
        raise IndexError("the matrix's row pointers are out of order")
    others, weights = np.ascontiguousarray(matrix.indices, np.int32), np.ascontiguousarray(matrix.data, np.float32)
    return Rows(starts, others, weights, balanced_blocks(starts), matrix.shape[1])


def group_edges(
    ends: np.ndarray,
    others: np.ndarray,
    counts: tuple[int, int],
    *,
    loops: int = 0,
    weights: np.ndarray | None = None,
) -> Rows:
    """Group edges by `ends`, given the node counts of both sides.

    With `loops`, the given self-loops are dropped and each of the first `loops` nodes gets exactly one, of
    weight 1.
    """
    if len(ends) != len(others) or loops > min(counts) or (weights is not None and len(weights) != len(ends)):
        raise ValueError("the edge arrays and node counts do not match")
    _check_indices(ends, counts[0])
    _check_indices(others, counts[1])
    ends, others = np.ascontiguousarray(ends, np.int64), np.ascontiguousarray(others, np.int64)
    starts, grouped, ids = _counting_sort(ends, others, counts[0], loops, weights is not None)
    if weights is not None:
        weights = np.concatenate([weights, np.ones(loops)], dtype=np.float32)[ids]
    return Rows(starts, grouped, weights, balanced_blocks(starts), counts[1])


def regroup(rows: Rows) -> Rows:
    """The same edges grouped by their other end."""
    count = len(rows.starts) - 1
    ends = np.repeat(np.arange(count), np.diff(rows.starts))
    return group_edges(rows.others, ends, (rows.other_count, count), weights=rows.weights)


@numba.njit(cache=True, nogil=True)
def fingerprint(values: np.ndarray) -> int:
    """A hash of an integer vector that is much quicker than grouping its edges again."""
    total = np.uint64(0)
    for place in range(len(values)):
        mixed = (np.uint64(values[place]) + (np.uint64(place) << np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        total += (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(total)  # type: ignore[return-value]


@numba.njit(cache=True, nogil=True)
def _counting_sort(
    ends: np.ndarray, others: np.ndarray, count: int, loops: int, keep_ids: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # Counts go two places on, so that filling the rows moves each start into its final place.
    starts = np.zeros(count + 2, np.int64)
    for edge in range(len(ends)):
        starts[ends[edge] + 2] += loops == 0 or ends[edge] != others[edge]
    for node in range(count):
        starts[node + 2] += starts[node + 1] + (node < loops)
    grouped = np.empty(starts[-1], np.int32)
    ids = np.empty(starts[-1] if keep_ids else 0, np.int64)
    for edge in range(len(ends) + loops):
        end = other = edge - len(ends)
        if edge < len(ends):
            end, other = ends[edge], others[edge]
            if loops and end == other:
                continue
        place = starts[end + 1]
        starts[end + 1] += 1
        grouped[place] = other
        if keep_ids:
            ids[place] = edge
    return starts[:-1], grouped, ids
