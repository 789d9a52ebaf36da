"""Work on listed pairs of nodes: dot products of their rows, and drawing pairs that are and are not edges."""

from typing import Any

import numba
import numpy as np
from numba import prange

from graphken.kernels.lanes import head_sums, load, prefetch, store
from graphken.kernels.launch import BLOCKS, OUTER, Shape, entry, head_zeros, inner, row_zeros, threaded, upcoming
from graphken.kernels.rows import Rows, checked_indices

NEGATIVE_ROUNDS = 8  # A graph that is nearly complete gets fewer negatives than asked for.
SPARE_SHARE = 1 / 16  # More pairs are drawn than are missing, as some turn out to be edges.
SPARE_PAIRS = 16  # the same, when few are missing


def products(rows: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """rows[first] . rows[second] for each pair. The width must be one that `padded_width` gives."""
    if len(firsts) != len(seconds):
        raise ValueError("the two ends differ in length")
    out = np.empty((len(firsts), 1), np.float32)
    ends = checked_indices(firsts, len(rows)), checked_indices(seconds, len(rows))
    _products(Shape(1, rows.shape[1]), np.ascontiguousarray(rows, np.float32), *ends, out)
    return out[:, 0]


def draw_edges(rows: Rows, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """`count` edges without replacement, as their rows and their other ends."""
    return _select(rows.starts, rows.others, min(count, len(rows.others)), rng)


def draw_non_edges(
    by_target: Rows, by_source: Rows, count: int, rng: np.random.Generator, batch: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Uniform pairs of different nodes with no edge either way; with `batch`, both of one graph."""
    nodes = by_target.other_count
    drawn = [np.empty((2, 0), np.int32)]
    if batch is not None and (len(batch) != nodes or (np.diff(batch) < 0).any()):
        raise ValueError("batch must give each node's graph, in ascending order")
    for _ in range(NEGATIVE_ROUNDS):
        missing = count - sum(pairs.shape[1] for pairs in drawn)
        if missing <= 0 or nodes == 0:
            break
        # Sorted, so that the checks here and the products later read memory in order.
        firsts = np.sort(rng.integers(nodes, size=missing + int(missing * SPARE_SHARE) + SPARE_PAIRS, dtype=np.int32))
        if batch is None:
            seconds = rng.integers(0, nodes, len(firsts), np.int32)
        else:
            graph_starts = batch.searchsorted(batch[firsts])
            graph_ends = batch.searchsorted(batch[firsts] + 1)
            seconds = rng.integers(graph_starts, graph_ends, len(firsts), np.int32)
        apart = np.empty(len(firsts), bool)
        _unlinked(by_target.starts, by_target.others, by_source.starts, by_source.others, firsts, seconds, apart)
        kept = np.flatnonzero(apart)
        kept = np.delete(kept, rng.choice(len(kept), max(0, len(kept) - missing), replace=False))
        drawn.append(np.array([firsts[kept], seconds[kept]]))
    firsts, seconds = np.hstack(drawn)
    return firsts, seconds


@inner
def _product_block(start: int, stop: int, shape: Any, rows: Any, firsts: Any, seconds: Any, out: Any) -> None:
    row = row_zeros(shape)
    for pair in range(start, stop):
        prefetch(rows, upcoming(seconds, pair), 0, row)
        both = load(rows, entry(firsts, pair, 0), 0, row) * load(rows, entry(seconds, pair, 0), 0, row)
        store(out, pair, 0, head_sums(both, head_zeros(shape)))


@threaded
def _products(shape: Any, rows: Any, firsts: Any, seconds: Any, out: Any) -> None:
    for block in prange(BLOCKS):
        start = np.int64(block) * len(out) // BLOCKS
        stop = (np.int64(block) + 1) * len(out) // BLOCKS
        _product_block(start, stop, shape, rows, firsts, seconds, out)


@numba.njit(**OUTER)
def _select(starts: np.ndarray, others: np.ndarray, count: int, rng: Any) -> tuple[np.ndarray, np.ndarray]:
    """Selection sampling (Knuth's Algorithm S): one pass, in order, with exactly `count` taken."""
    ends = np.empty(count + 1, np.int32)
    picked = np.empty(count + 1, np.int32)
    taken = 0
    for row in range(len(starts) - 1):
        for place in range(starts[row], starts[row + 1]):
            ends[taken] = row
            picked[taken] = others[place]
            taken += rng.random() * (len(others) - place) < count - taken
    return ends[:count], picked[:count]


@inner
def _holds(starts: Any, others: Any, row: int, other: int) -> bool:
    linked = False
    for place in range(starts[row], starts[row + 1]):
        linked |= entry(others, place, 0) == other
    return linked


@threaded
def _unlinked(
    starts: Any, others: Any, back_starts: Any, back_others: Any, firsts: Any, seconds: Any, out: Any
) -> None:
    for pair in prange(len(out)):
        first = firsts[pair]
        second = seconds[pair]
        out[pair] = not (
            first == second or _holds(starts, others, first, second) or _holds(back_starts, back_others, first, second)
        )
