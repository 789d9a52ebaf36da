"""A sparse matrix times a dense one, and dot products between listed pairs of rows."""

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphken.kernels.gpu.segments import MOST_COLUMNS, MOST_EDGES_IN_TILE, TILE, Segments, as_int64, kept, launch


def multiply(rows: Segments, dense: Tensor, dropout: float = 0.0, seed: int = 0, transposed: bool = False) -> Tensor:
    """In float32, with dropout on the sparse entries. `transposed` gives a regrouped matrix the same mask."""
    width = dense.shape[1]
    out = rows.buffer(1, width)
    columns = min(triton.next_power_of_2(width), MOST_COLUMNS)
    launch(
        _multiply,
        (len(rows.table), triton.cdiv(width, columns)),
        *(rows.table, rows.others, rows.weights, dense.contiguous(), out, float(dropout), as_int64(seed)),
        DROPS=bool(dropout),
        TRANSPOSED=transposed,
        WIDTH=width,
        COLUMNS=columns,
        EDGES=min(TILE // columns, MOST_EDGES_IN_TILE),
    )
    return rows.joined(out)[:, 0]


def pair_products(rows: Tensor, firsts: Tensor, seconds: Tensor) -> Tensor:
    out = torch.empty(len(firsts), dtype=torch.float32, device=rows.device)
    columns = triton.next_power_of_2(rows.shape[1])
    pairs = max(TILE // columns, 1)
    arguments = rows.contiguous(), firsts, seconds, out, len(out)
    launch(
        _pair_products, (triton.cdiv(len(out), pairs),), *arguments, WIDTH=rows.shape[1], COLUMNS=columns, PAIRS=pairs
    )
    return out


def grouped(ends: Tensor, others: Tensor, weights: Tensor, count: int) -> Segments:
    """Weighted pairs as the rows of a sparse matrix."""
    ends, order = ends.sort(stable=True)
    starts = torch.searchsorted(ends, torch.arange(count + 1, device=ends.device))
    return Segments.of(starts, others[order], weights[order])


# fmt: off
@triton.jit(do_not_specialize=["seed"])
def _multiply(
    table, others, weights, dense, out, dropout, seed,
    DROPS: tl.constexpr, TRANSPOSED: tl.constexpr, WIDTH: tl.constexpr, COLUMNS: tl.constexpr, EDGES: tl.constexpr,
):
    # fmt: on
    segment = table + tl.program_id(0).to(tl.int64) * 4
    node = tl.load(segment)
    place = tl.load(segment + 1)
    end = tl.load(segment + 2)
    slot = tl.load(segment + 3)
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    total = tl.zeros([COLUMNS], tl.float32)
    while place < end:
        edge = place + tl.arange(0, EDGES)
        real = edge < end
        other = tl.load(others + edge, real, 0).to(tl.int64)
        weight = tl.full([EDGES], 1.0, tl.float32)
        if weights is not None:
            weight = tl.load(weights + edge, real, 0.0).to(tl.float32)
        if DROPS:
            if TRANSPOSED:
                weight *= kept(other, node, edge * 0, seed, dropout)
            else:
                weight *= kept(node, other, edge * 0, seed, dropout)
        wanted = real[:, None] & (column < WIDTH)[None, :]
        values = tl.load(dense + other[:, None] * WIDTH + column[None, :], wanted, 0.0)
        total += tl.sum(values.to(tl.float32) * weight[:, None], 0)
        place += EDGES
    tl.store(out + slot * WIDTH + column, total, column < WIDTH)


@triton.jit
def _pair_products(rows, firsts, seconds, out, count, WIDTH: tl.constexpr, COLUMNS: tl.constexpr, PAIRS: tl.constexpr):
    pair = tl.program_id(0).to(tl.int64) * PAIRS + tl.arange(0, PAIRS)
    column = tl.arange(0, COLUMNS)[None, :]
    real = pair < count
    first = tl.load(firsts + pair, real, 0).to(tl.int64)
    second = tl.load(seconds + pair, real, 0).to(tl.int64)
    left = tl.load(rows + first[:, None] * WIDTH + column, column < WIDTH, 0.0).to(tl.float32)
    right = tl.load(rows + second[:, None] * WIDTH + column, column < WIDTH, 0.0).to(tl.float32)
    tl.store(out + pair, tl.sum(left * right, 1), real)
