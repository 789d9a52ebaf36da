"""A sparse matrix times a dense one: propagation over edges, and the first layer on sparse features."""

from typing import Any

import numba
import numpy as np
from numba import prange

from graphken.kernels.buffers import empty_aligned
from graphken.kernels.lanes import load, prefetch, store
from graphken.kernels.launch import (
    BLOCKS,
    OUTER,
    Shape,
    entry,
    inner,
    lane_count,
    pair_key,
    row_zeros,
    threaded,
    upcoming,
)
from graphken.kernels.rows import Rows, rows_of_matrix

WIDEST_TILE = 128  # columns summed in one pass over a row's entries
FITS_IN_CACHE = 2**20  # bytes; prefetching from a smaller matrix only adds instructions


def multiply(
    rows: Rows, dense: np.ndarray, dropout: float = 0.0, seed: int = 0, transposed: bool = False
) -> np.ndarray:
    """rows @ dense, with dropout on the sparse entries. `transposed` gives a regrouped matrix the same mask."""
    if len(dense) != rows.other_count:
        raise ValueError(f"expected {rows.other_count} rows, not {len(dense)}")
    dense = np.ascontiguousarray(dense, np.float32)
    out = empty_aligned(len(rows.starts) - 1, dense.shape[1])
    if out.size:
        power_of_two = 1 << (dense.shape[1].bit_length() - 1)  # the largest that fits in the width
        tile = Shape(1, min(WIDEST_TILE, power_of_two))
        _multiply(tile, rows, dense, (float(dropout), seed, transposed), dense.nbytes > FITS_IN_CACHE, out)
    return out


def multiply_here(matrix: Any, dense: np.ndarray) -> np.ndarray:
    """A SciPy matrix @ dense, on the caller's thread. `dense` is contiguous, in single or half precision."""
    rows = rows_of_matrix(matrix)
    out = empty_aligned(matrix.shape[0], dense.shape[1])
    if len(dense) != rows.other_count:
        raise ValueError(f"expected {rows.other_count} rows, not {len(dense)}")
    dense = np.asarray(dense).view(np.uint16 if dense.dtype == np.float16 else np.float32)
    dense.flags.writeable = False  # so that arrays in memory and in files share one compiled kernel
    _multiply_serially(Shape(1, min(WIDEST_TILE, dense.shape[1])), rows, dense, out)
    return out


@inner
def _multiply_block(block: int, tile: Any, rows: Rows, dense: Any, mask: Any, prefetches: bool, out: Any) -> None:
    dropout, seed, transposed = mask
    zeros = row_zeros(tile)
    threshold = np.uint64(dropout * 2.0**32)
    for row in range(rows.blocks[block], rows.blocks[block + 1]):
        for start in range(0, out.shape[1], lane_count(zeros)):
            column = min(start, out.shape[1] - lane_count(zeros))  # The last tile overlaps, so any width works.
            total = zeros
            for place in range(rows.starts[row], rows.starts[row + 1]):
                if prefetches:
                    prefetch(dense, upcoming(rows.others, place), column, zeros)
                other = np.int64(entry(rows.others, place, 0))
                weight = np.float32(entry(rows.weights, place, 1.0))
                if dropout:
                    key = pair_key(other, row, seed) if transposed else pair_key(row, other, seed)
                    # No branch, which would be mispredicted: a dropped entry reads row 0 with weight 0.
                    kept = key >= threshold
                    other = other * kept
                    weight = weight * np.float32(kept)
                total += load(dense, other, column, zeros) * weight
            store(out, row, column, total * (1.0 / (1.0 - dropout)))


@numba.njit(**OUTER)
def _multiply_serially(tile: Any, rows: Rows, dense: Any, out: Any) -> None:
    for block in range(BLOCKS):
        _multiply_block(block, tile, rows, dense, (0.0, 0, False), True, out)


@threaded
def _multiply(tile: Any, rows: Rows, dense: Any, mask: Any, prefetches: bool, out: Any) -> None:
    for block in prange(BLOCKS):
        _multiply_block(np.int64(block), tile, rows, dense, mask, prefetches, out)
