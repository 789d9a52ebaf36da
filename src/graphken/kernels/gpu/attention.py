"""Fused attention on the GPU. One kernel serves every score and all three passes, and sums in float32.

The forward pass keeps one log-sum-exp per node and head, from which the backward passes work attention out again.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphken.kernels.edge_scores import EdgeScore, Operands, Options
from graphken.kernels.gpu.segments import MOST_EDGES_IN_TILE, TILE, Segments, as_int64, kept, launch


class _Upstream(NamedTuple):
    """What the backward passes read, for each target."""

    rows: Tensor | None = None  # the output's gradient
    log_totals: Tensor | None = None
    pulls: Tensor | None = None  # each head's product of the output with its gradient


class _Written(NamedTuple):
    """The buffers that a pass fills."""

    rows: Tensor | None
    terms: Tensor | None
    edge_rows: Tensor | None = None
    edge_terms: Tensor | None = None
    shared_row: Tensor | None = None


def forward(score: EdgeScore, by_target: Segments, operands: Operands, options: Options) -> tuple[Tensor, Tensor]:
    """The output and the log-sum-exp. Operands are contiguous: rows (count, heads, width) and terms (count, heads)."""
    _, heads, width = operands.source_rows.shape
    rows = by_target.buffer(heads, width)
    log_totals = by_target.buffer(heads, 1)
    _run("forward", score, by_target, operands, options, _Upstream(), _Written(rows, log_totals))
    return by_target.joined(rows, log_totals), log_totals[: by_target.nodes]


def backward(
    score: EdgeScore,
    sides: tuple[Segments, Segments],
    operands: Operands,
    options: Options,
    outputs: tuple[Tensor, Tensor],
    to_out: Tensor,
) -> Operands:
    """The gradient of each operand. `sides` are the edges by target and by source."""
    by_target, by_source = sides
    out, log_totals = outputs
    _, heads, width = to_out.shape
    upstream = _Upstream(to_out, log_totals, pulls=(to_out * out).sum(2))

    def node_buffer(side: Segments, operand: Tensor | None, columns: int) -> Tensor | None:
        return None if operand is None else side.buffer(heads, columns)

    def edge_buffer(operand: Tensor | None) -> Tensor | None:
        return None if operand is None else torch.empty_like(operand, dtype=torch.float32)

    def joined(side: Segments, buffer: Tensor | None, operand: Tensor) -> Tensor | None:
        return None if buffer is None else side.joined(buffer).view_as(operand)

    targets = _Written(
        rows=node_buffer(by_target, operands.target_rows, width),
        terms=node_buffer(by_target, operands.target_terms, 1),
        edge_rows=edge_buffer(operands.edge_rows),
        edge_terms=edge_buffer(operands.edge_terms),
        shared_row=node_buffer(by_target, operands.shared_row, width),
    )
    _run("targets", score, by_target, operands, options, upstream, targets)
    to_shared_row = None
    if targets.shared_row is not None:
        to_shared_row = by_target.joined(targets.shared_row).sum(0).view_as(operands.shared_row)

    sources = _Written(
        rows=node_buffer(by_source, operands.source_rows, width),
        terms=node_buffer(by_source, operands.source_terms, 1),
    )
    _run("sources", score, by_source, operands, options, upstream, sources)
    return Operands(
        source_rows=joined(by_source, sources.rows, operands.source_rows),
        source_terms=joined(by_source, sources.terms, operands.source_terms),
        target_rows=joined(by_target, targets.rows, operands.target_rows),
        target_terms=joined(by_target, targets.terms, operands.target_terms),
        edge_rows=targets.edge_rows,
        edge_terms=targets.edge_terms,
        shared_row=to_shared_row,
    )


def _run(
    step: str,
    score: EdgeScore,
    side: Segments,
    operands: Operands,
    options: Options,
    upstream: _Upstream,
    written: _Written,
) -> None:
    _, heads, width = operands.source_rows.shape
    lanes = triton.next_power_of_2(heads)
    columns = triton.next_power_of_2(width)
    edges_in_tile = max(TILE // (lanes * columns), 1)
    launch(
        sweep,
        (len(side.table),),
        *(side.table, side.others, side.weights, side.edge_ids),
        *operands,
        *upstream,
        *written,
        *(float(options.slope), float(options.scale), float(options.dropout), as_int64(options.seed)),
        STEP=step,
        SCORE=score.triton_function,
        DROPS=bool(options.dropout),
        HEADS=heads,
        WIDTH=width,
        LANES=lanes,
        COLUMNS=columns,
        EDGES=min(edges_in_tile, MOST_EDGES_IN_TILE),
    )


@triton.jit
def _read(matrix, rows, cells, size, mask):
    """Zero where the matrix is None."""
    if matrix is None:
        values = tl.zeros([1, 1, 1], tl.float32)
    else:
        values = tl.load(matrix + rows * size + cells, mask, 0.0).to(tl.float32)
    return values


@triton.jit
def _write(matrix, rows, cells, size, values, mask):
    if matrix is not None:
        tl.store(matrix + rows * size + cells, values, mask)


@triton.jit
def _over_edges(values):
    return tl.sum(values, 0, keep_dims=True)


# fmt: off
@triton.jit(do_not_specialize=["seed"])
def sweep(
    table, others, weights, edge_ids,
    source_rows, source_terms, target_rows, target_terms, edge_rows, edge_terms, shared_row,
    upstream, log_totals, pulls,
    out_rows, out_terms, out_edge_rows, out_edge_terms, out_shared,
    slope, scale, dropout, seed,
    STEP: tl.constexpr, SCORE: tl.constexpr, DROPS: tl.constexpr,
    HEADS: tl.constexpr, WIDTH: tl.constexpr, LANES: tl.constexpr, COLUMNS: tl.constexpr, EDGES: tl.constexpr,
):
    # fmt: on
    """A program takes one segment of a node's edges, a tile at a time. All offsets are 64-bit.

    `SCORE` is a function from `scores.py`. `STEP` is "forward", or the side whose gradients are wanted.
    """
    segment = table + tl.program_id(0).to(tl.int64) * 4
    one = tl.zeros([1, 1, 1], tl.int64)
    node = tl.load(segment) + one
    place = tl.load(segment + 1)
    end = tl.load(segment + 2)
    slot = tl.load(segment + 3)
    head = tl.arange(0, LANES)[None, :, None]
    column = tl.arange(0, COLUMNS)[None, None, :]
    cell = head * WIDTH + column
    in_terms = head < HEADS
    in_rows = (head < HEADS) & (column < WIDTH)
    ROW: tl.constexpr = HEADS * WIDTH
    shared = _read(shared_row, one, cell, ROW, in_rows)
    rows = tl.zeros([1, LANES, COLUMNS], tl.float32)
    rows_shared = tl.zeros([1, LANES, COLUMNS], tl.float32)
    terms = tl.zeros([1, LANES, 1], tl.float32)
    top = tl.full([1, LANES, 1], -1e30, tl.float32)

    while place < end:
        edge = place + tl.arange(0, EDGES)[:, None, None]
        real = edge < end
        other = tl.load(others + edge, real, 0).to(tl.int64)  # Past the end, row 0 is read and weighs nothing.
        if STEP == "sources":
            source = node
            target = other
        else:
            source = other
            target = node
        edge_id = edge
        if edge_ids is not None:
            edge_id = tl.load(edge_ids + edge, real, 0).to(tl.int64)
        message = _read(source_rows, source, cell, ROW, in_rows)
        logit, by_source_rows, by_source_terms, by_target_rows, by_target_terms, by_shared = SCORE(
            message + _read(edge_rows, edge_id, cell, ROW, in_rows),
            _read(source_terms, source, head, HEADS, in_terms) + _read(edge_terms, edge_id, head, HEADS, in_terms),
            _read(target_rows, target, cell, ROW, in_rows),
            _read(target_terms, target, head, HEADS, in_terms),
            shared,
            slope,
            scale,
        )
        if weights is not None:
            logit += tl.log(tl.load(weights + edge, real, 1.0))
        logit = tl.where(real, logit, -float("inf"))
        factor = tl.full([1, 1, 1], 1.0, tl.float32)
        if DROPS:
            factor = kept(target, source, head, seed, dropout)

        if STEP == "forward":
            new_top = tl.maximum(top, tl.max(logit, 0, keep_dims=True))
            shrink = tl.exp(top - new_top)
            raised = tl.exp(logit - new_top)
            rows = rows * shrink + _over_edges(tl.where(real, raised * factor * message, 0.0))
            terms = terms * shrink + _over_edges(raised)
            top = new_top
        else:
            attention = tl.where(real, tl.exp(logit - _read(log_totals, target, head, HEADS, in_terms)), 0.0)
            arriving = _read(upstream, target, cell, ROW, in_rows)
            pull = factor * tl.sum(arriving * message, 2, keep_dims=True) - _read(pulls, target, head, HEADS, in_terms)
            to_logit = attention * pull
            if STEP == "sources":
                rows += _over_edges(tl.where(real, to_logit * by_source_rows + attention * factor * arriving, 0.0))
                terms += _over_edges(tl.where(real, to_logit * by_source_terms, 0.0))
            else:
                rows += _over_edges(tl.where(real, to_logit * by_target_rows, 0.0))
                terms += _over_edges(tl.where(real, to_logit * by_target_terms, 0.0))
                rows_shared += _over_edges(tl.where(real, to_logit * by_shared, 0.0))
                _write(out_edge_rows, edge_id, cell, ROW, to_logit * by_source_rows, real & in_rows)
                _write(out_edge_terms, edge_id, head, HEADS, to_logit * by_source_terms, real & in_terms)
        place += EDGES

    if STEP == "forward":
        terms = tl.maximum(terms, 1e-30)
        rows = rows / terms
        terms = top + tl.log(terms)
    _write(out_rows, slot, cell, ROW, rows, in_rows)
    _write(out_terms, slot, head, HEADS, terms, in_terms)
    _write(out_shared, slot, cell, ROW, rows_shared, in_rows)
