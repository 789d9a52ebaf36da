"""Fused attention on the GPU. One kernel serves every score and all three passes, and sums in float32.

The forward pass keeps one log-sum-exp per node and head, from which the backward passes work attention out again.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphken.kernels.edge_scores import Operands, Options
from graphken.kernels.gpu.scores import scored
from graphken.kernels.gpu.segments import TILE, Segments, kept, launch


def forward(score: str, by_target: Segments, operands: Operands, options: Options) -> tuple[Tensor, Tensor]:
    """The output and the log-sum-exp. Operands are contiguous: rows (count, heads, width) and terms (count, heads)."""
    _, heads, width = operands.source_rows.shape
    rows, log_totals = by_target.buffer(heads, width), by_target.buffer(heads, 1)
    _run("forward", score, by_target, operands, options, (None, None, None), (rows, log_totals, None, None, None))
    return by_target.joined(rows, log_totals), log_totals[: by_target.nodes]


def backward(
    score: str,
    sides: tuple[Segments, Segments],
    operands: Operands,
    options: Options,
    outputs: tuple[Tensor, Tensor],
    upstream: Tensor,
) -> Operands:
    """The gradient of each operand. `sides` are the edges by target and by source."""
    (by_target, by_source), (out, log_totals), (_, heads, width) = sides, outputs, upstream.shape
    known = upstream, log_totals, (upstream * out).sum(2)

    def room(side: Segments, operand: Tensor | None, columns: int) -> Any:
        return None if operand is None else side.buffer(heads, columns)

    on_edges = [None if part is None else torch.empty_like(part, dtype=torch.float32) for part in operands[4:6]]
    targets = room(by_target, operands.target_rows, width), room(by_target, operands.target_terms, 1)
    shared = room(by_target, operands.shared_row, width)
    _run("targets", score, by_target, operands, options, known, (*targets, *on_edges, shared))
    shared = None if shared is None else by_target.joined(shared).sum(0)
    sources = room(by_source, operands.source_rows, width), room(by_source, operands.source_terms, 1)
    _run("sources", score, by_source, operands, options, known, (*sources, None, None, None))
    ends = [
        None if part is None else side.joined(part)
        for side, parts in ((by_source, sources), (by_target, targets))
        for part in parts
    ]
    return Operands(
        *(
            None if found is None else found.view_as(part)
            for found, part in zip([*ends, *on_edges, shared], operands, strict=True)
        )
    )


def _run(step: str, score: str, side: Segments, operands: Operands, options: Options, known: Any, found: Any) -> None:
    _, heads, width = operands.source_rows.shape
    lanes, columns = triton.next_power_of_2(heads), triton.next_power_of_2(width)
    numbers = float(options.slope), float(options.scale), float(options.dropout), options.seed | 1 << 62
    launch(
        sweep,
        (len(side.table),),
        *(side.table, side.others, side.weights, side.edge_ids, *operands, *known, *found, *numbers),
        STEP=step,
        SCORE=score,
        DROPS=bool(options.dropout),
        HEADS=heads,
        WIDTH=width,
        LANES=lanes,
        COLUMNS=columns,
        EDGES=min(max(TILE // (lanes * columns), 1), 32),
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
    """A program takes one segment of a node's edges, a tile at a time. All offsets are 64-bit."""
    segment, one = table + tl.program_id(0).to(tl.int64) * 4, tl.zeros([1, 1, 1], tl.int64)
    node, place, end, slot = tl.load(segment) + one, tl.load(segment + 1), tl.load(segment + 2), tl.load(segment + 3)
    head, column = tl.arange(0, LANES)[None, :, None], tl.arange(0, COLUMNS)[None, None, :]
    cell, in_terms, in_rows = head * WIDTH + column, head < HEADS, (head < HEADS) & (column < WIDTH)
    ROW: tl.constexpr = HEADS * WIDTH
    shared = _read(shared_row, one, cell, ROW, in_rows)
    rows, rows_shared = tl.zeros([1, LANES, COLUMNS], tl.float32), tl.zeros([1, LANES, COLUMNS], tl.float32)
    terms, top = tl.zeros([1, LANES, 1], tl.float32), tl.full([1, LANES, 1], -1e30, tl.float32)

    while place < end:
        edge = place + tl.arange(0, EDGES)[:, None, None]
        real = edge < end
        other = tl.load(others + edge, real, 0).to(tl.int64)  # Past the end, row 0 is read and weighs nothing.
        if STEP == "sources":
            source, target = node, other
        else:
            source, target = other, node
        edge_id = edge
        if edge_ids is not None:
            edge_id = tl.load(edge_ids + edge, real, 0).to(tl.int64)
        message = _read(source_rows, source, cell, ROW, in_rows)
        logit, by_source_rows, by_source_terms, by_target_rows, by_target_terms, by_shared = scored(
            SCORE,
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
            shrink, raised = tl.exp(top - new_top), tl.exp(logit - new_top)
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
        rows, terms = rows / terms, top + tl.log(terms)
    _write(out_rows, slot, cell, ROW, rows, in_rows)
    _write(out_terms, slot, head, HEADS, terms, in_terms)
    _write(out_shared, slot, cell, ROW, rows_shared, in_rows)
