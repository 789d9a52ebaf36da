"""Fused attention: out[i] = sum over edges j -> i of dropout(softmax(logit))[i, j] * source_rows[j].

Nothing is stored per edge. The backward pass works attention out again, once grouped by target and once by
source, so each output row has one writer and a seed repeats on any number of threads.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import prange

from graphken.kernels.buffers import empty_aligned
from graphken.kernels.edge_scores import Operands, Options, gradients_of, logit_of
from graphken.kernels.lanes import (
    CACHE_LINE_FLOATS,
    any_positive,
    exp,
    head_sums,
    load,
    prefetch,
    spread,
    store,
    where_positive,
)
from graphken.kernels.launch import (
    BLOCKS,
    Shape,
    dropout_factors,
    entry,
    head_zeros,
    inlined,
    inner,
    lane_count,
    pair_key,
    row_zeros,
    threaded,
    upcoming,
)
from graphken.kernels.rows import Rows

# The softmax is shifted by a logit seen so far, and shifted anew only when a later one is larger by this much.
HEADROOM = 20.0


class Outputs(NamedTuple):
    """What the forward pass writes. The backward pass gets gradients in place of `rows` and `attention`."""

    rows: Any
    attention: Any  # per edge and head, only when asked for
    softmax: Any  # per target and head: the shift, the scale, and a slot for the backward pass


def padded_width(width: int) -> int:
    """The narrowest head width that the kernels take: a power of two up to 16, then a multiple of 16."""
    if width <= CACHE_LINE_FLOATS:
        return 1 << (width - 1).bit_length()
    return math.ceil(width / CACHE_LINE_FLOATS) * CACHE_LINE_FLOATS


def operand_shapes(by_target: Rows, row: tuple[int, ...], heads: int) -> Operands:
    """The shape that each operand must have, where one node's row has the shape `row`."""
    sources = by_target.other_count
    targets = len(by_target.starts) - 1
    edges = -1 if by_target.edge_ids is None else len(by_target.edge_ids)  # Without ids, no operand of edges fits.
    return Operands(
        source_rows=(sources, *row),
        source_terms=(sources, heads),
        target_rows=(targets, *row),
        target_terms=(targets, heads),
        edge_rows=(edges, *row),
        edge_terms=(edges, heads),
        shared_row=(1, *row),
    )


def forward(
    shape: Shape, by_target: Rows, operands: Operands, options: Options, bias: Any, with_attention: bool = False
) -> Outputs:
    row_width = shape.heads * shape.width
    expected = operand_shapes(by_target, (row_width,), shape.heads)
    for name, matrix, size in zip(Operands._fields, operands, expected, strict=True):
        _check_shape(name, matrix, size)
    _check_shape("bias", bias, (1, row_width))

    targets = len(by_target.starts) - 1
    attention = empty_aligned(*expected.edge_terms) if with_attention else None
    outputs = Outputs(empty_aligned(targets, row_width), attention, empty_aligned(targets, 3 * shape.heads))
    _forward(shape, by_target, operands, options, outputs, bias)
    return outputs


def backward(
    shape: Shape, by_target: Rows, by_source: Rows, operands: Operands, options: Options, upstream: Outputs
) -> Operands:
    """The gradient of each operand."""
    out = Operands(*(None if operand is None else empty_aligned(*operand.shape) for operand in operands))
    if out.shared_row is not None:  # Each block sums into a row of its own.
        out = out._replace(shared_row=empty_aligned(BLOCKS, shape.heads * shape.width))
    _backward_targets(shape, by_target, operands, options, upstream, out)
    _backward_sources(shape, by_source, operands, options, upstream, out)
    if out.shared_row is not None:
        out = out._replace(shared_row=out.shared_row.sum(0, keepdims=True))
    return out


def _check_shape(name: str, matrix: np.ndarray | None, expected: tuple[int, ...]) -> None:
    if matrix is not None and matrix.shape != expected:
        raise ValueError(f"{name} has shape {matrix.shape}, not {expected}")


@inlined
def _edge(shape: Any, operands: Operands, target: int, source: int, edge_id: int) -> Operands:
    row = row_zeros(shape)
    head = head_zeros(shape)
    return Operands(
        load(operands.source_rows, source, 0, row),
        load(operands.source_terms, source, 0, head),
        load(operands.target_rows, target, 0, row),
        load(operands.target_terms, target, 0, head),
        load(operands.edge_rows, edge_id, 0, row),
        load(operands.edge_terms, edge_id, 0, head),
        load(operands.shared_row, 0, 0, row),
    )


@inlined
def _prefetch_source(shape: Any, operands: Operands, source: int) -> None:
    prefetch(operands.source_rows, source, 0, row_zeros(shape))
    prefetch(operands.source_terms, source, 0, head_zeros(shape))


@inlined
def _prefetch_target(shape: Any, operands: Operands, upstream: Outputs, target: int) -> None:
    prefetch(upstream.rows, target, 0, row_zeros(shape))
    prefetch(upstream.softmax, target, 0, head_zeros(shape))
    prefetch(upstream.softmax, target, 2 * lane_count(head_zeros(shape)), head_zeros(shape))
    prefetch(operands.target_rows, target, 0, row_zeros(shape))
    prefetch(operands.target_terms, target, 0, head_zeros(shape))


@inlined
def _dropout_factors(shape: Any, options: Options, target: int, source: int) -> Any:
    if options.dropout == 0:
        return head_zeros(shape) + 1.0
    return dropout_factors(pair_key(target, source, options.seed), options.dropout, head_zeros(shape))


@inlined
def _attention(shape: Any, edge: Operands, options: Options, softmax: Any, target: int) -> Any:
    head = head_zeros(shape)
    shift = load(softmax, target, 0, head)
    scale = load(softmax, target, lane_count(head), head)
    return exp(logit_of(shape)(edge, options) - shift) * scale


@inlined
def _to_attention(shape: Any, edge: Operands, upstream: Outputs, target: int, edge_id: int) -> Any:
    """How the loss changes with the attention that this edge applies."""
    to_row = load(upstream.rows, target, 0, row_zeros(shape))
    head = head_zeros(shape)
    return head_sums(to_row * edge.source_rows, head) + load(upstream.attention, edge_id, 0, head)


@inner
def _forward_block(
    block: int, shape: Any, rows: Rows, operands: Operands, options: Options, out: Outputs, bias: Any
) -> None:
    row = row_zeros(shape)
    head = head_zeros(shape)
    for target in range(rows.blocks[block], rows.blocks[block + 1]):
        first = rows.starts[target]
        last = rows.starts[target + 1]
        shift = head
        total = head
        gathered = row
        for place in range(first, last):
            _prefetch_source(shape, operands, upcoming(rows.others, place))
            source = entry(rows.others, place, 0)
            edge_id = entry(rows.edge_ids, place, 0)
            edge = _edge(shape, operands, target, source, edge_id)
            logit = logit_of(shape)(edge, options)
            store(out.attention, edge_id, 0, logit)
            if place == first:
                shift = logit
            elif any_positive(logit - shift - HEADROOM):
                raised = where_positive(logit - shift, logit, shift)
                shrink = exp(shift - raised)
                shift = raised
                total = total * shrink
                gathered = gathered * spread(shrink, row)
            weight = exp(logit - shift) * entry(rows.weights, place, 1.0)
            total += weight
            gathered += spread(weight * _dropout_factors(shape, options, target, source), row) * edge.source_rows
        scale = where_positive(total, 1.0 / total, 0.0)
        store(out.rows, target, 0, gathered * spread(scale, row) + load(bias, 0, 0, row))
        store(out.softmax, target, 0, shift)
        store(out.softmax, target, lane_count(head), scale)
        for place in range(first, last):  # This loop compiles away unless attention is asked for.
            edge_id = entry(rows.edge_ids, place, 0)
            weight = exp(load(out.attention, edge_id, 0, head) - shift) * entry(rows.weights, place, 1.0)
            source = entry(rows.others, place, 0)
            store(out.attention, edge_id, 0, weight * scale * _dropout_factors(shape, options, target, source))


@inner
def _target_block(
    block: int, shape: Any, rows: Rows, operands: Operands, options: Options, upstream: Outputs, out: Operands
) -> None:
    """A logit's gradient is its gain less attention * all gains. The two halves are summed apart, so one pass does."""
    row = row_zeros(shape)
    head = head_zeros(shape)
    for target in range(rows.blocks[block], rows.blocks[block + 1]):
        gains = head
        gained_terms = head
        plain_terms = head
        gained_rows = row
        plain_rows = row
        for place in range(rows.starts[target], rows.starts[target + 1]):
            _prefetch_source(shape, operands, upcoming(rows.others, place))
            source = entry(rows.others, place, 0)
            edge_id = entry(rows.edge_ids, place, 0)
            edge = _edge(shape, operands, target, source, edge_id)
            attention = _attention(shape, edge, options, upstream.softmax, target) * entry(rows.weights, place, 1.0)
            gain = (
                attention
                * _dropout_factors(shape, options, target, source)
                * _to_attention(shape, edge, upstream, target, edge_id)
            )
            gained = gradients_of(shape)(edge, options, gain, row)
            plain = gradients_of(shape)(edge, options, attention, row)
            gains += gain
            gained_terms += gained.target_terms
            plain_terms += plain.target_terms
            gained_rows += gained.target_rows
            plain_rows += plain.target_rows
        store(upstream.softmax, target, 2 * lane_count(head), gains)
        store(out.target_rows, target, 0, gained_rows - spread(gains, row) * plain_rows)
        store(out.target_terms, target, 0, gained_terms - gains * plain_terms)


@inner
def _source_block(
    block: int, shape: Any, rows: Rows, operands: Operands, options: Options, upstream: Outputs, out: Operands
) -> None:
    row = row_zeros(shape)
    head = head_zeros(shape)
    shared = row
    for source in range(rows.blocks[block], rows.blocks[block + 1]):
        source_rows = row
        source_terms = head
        for place in range(rows.starts[source], rows.starts[source + 1]):
            _prefetch_target(shape, operands, upstream, upcoming(rows.others, place))
            target = entry(rows.others, place, 0)
            edge_id = entry(rows.edge_ids, place, 0)
            edge = _edge(shape, operands, target, source, edge_id)
            attention = _attention(shape, edge, options, upstream.softmax, target) * entry(rows.weights, place, 1.0)
            applied = attention * _dropout_factors(shape, options, target, source)
            gains = load(upstream.softmax, target, 2 * lane_count(head), head)
            to_logit = applied * _to_attention(shape, edge, upstream, target, edge_id) - attention * gains
            gradients = gradients_of(shape)(edge, options, to_logit, row)
            source_rows += spread(applied, row) * load(upstream.rows, target, 0, row) + gradients.source_rows
            source_terms += gradients.source_terms
            shared += gradients.shared_row
            store(out.edge_rows, edge_id, 0, gradients.edge_rows)
            store(out.edge_terms, edge_id, 0, gradients.edge_terms)
        store(out.source_rows, source, 0, source_rows)
        store(out.source_terms, source, 0, source_terms)
    store(out.shared_row, block, 0, shared)


@threaded
def _forward(shape: Any, rows: Rows, operands: Operands, options: Options, out: Outputs, bias: Any) -> None:
    for block in prange(BLOCKS):
        _forward_block(np.int64(block), shape, rows, operands, options, out, bias)


@threaded
def _backward_targets(shape: Any, rows: Rows, operands: Operands, options: Options, upstream: Any, out: Any) -> None:
    for block in prange(BLOCKS):
        _target_block(np.int64(block), shape, rows, operands, options, upstream, out)


@threaded
def _backward_sources(shape: Any, rows: Rows, operands: Operands, options: Options, upstream: Any, out: Any) -> None:
    for block in prange(BLOCKS):
        _source_block(np.int64(block), shape, rows, operands, options, upstream, out)
