"""Fused attention: out[i] = sum over edges j -> i of dropout(softmax(logit))[i, j] * source_rows[j].

Nothing is stored per edge. The backward pass works attention out again, once grouped by target and once by
source, so each output row has one writer and a seed repeats on any number of threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import prange

from graphken.kernels.edge_scores import Operands, gradients_of, logit_of
from graphken.kernels.lanes import any_positive, exp, head_sums, load, prefetch, spread, store, where_positive
from graphken.kernels.launch import (
    BLOCKS,
    Shape,
    dropout_factors,
    empty_aligned,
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


class Options(NamedTuple):
    slope: np.float32
    dropout: np.float32
    seed: int


def padded_width(width: int) -> int:
    """The narrowest head width that the kernels take: a power of two up to 16, then a multiple of 16."""
    return 1 << (width - 1).bit_length() if width <= 16 else -(-width // 16) * 16


def forward(
    shape: Shape, by_target: Rows, operands: Operands, bias: np.ndarray | None, options: Options
) -> tuple[np.ndarray, np.ndarray]:
    """The output, and what `backward` needs: per target and head, the softmax's shift and scale and a spare slot."""
    targets, sources, row = len(by_target.starts) - 1, by_target.other_count, shape.heads * shape.width
    expected = ((sources, row), (sources, shape.heads), (targets, row), (targets, shape.heads), (1, row), (1, row))
    for name, matrix, size in zip((*Operands._fields, "bias"), (*operands, bias), expected, strict=True):
        if matrix is not None and matrix.shape != size:
            raise ValueError(f"{name} has shape {matrix.shape}, not {size}")
    out, softmax = empty_aligned(targets, row), empty_aligned(targets, 3 * shape.heads)
    _forward(shape, by_target, operands, options, bias, out, softmax)
    return out, softmax


def backward(
    shape: Shape,
    by_target: Rows,
    by_source: Rows,
    operands: Operands,
    options: Options,
    softmax: np.ndarray,
    upstream: np.ndarray,
) -> Operands:
    """The gradient of each operand, from that of the output."""
    found = Operands(*(None if operand is None else empty_aligned(*operand.shape) for operand in operands))
    shared = None if operands.shared_row is None else empty_aligned(BLOCKS, shape.heads * shape.width)
    common = (operands, options, softmax, upstream)
    _backward_targets(shape, by_target, *common, (found.target_rows, found.target_terms))
    _backward_sources(shape, by_source, *common, (found.source_rows, found.source_terms, shared))
    return found if shared is None else found._replace(shared_row=shared.sum(axis=0, keepdims=True))


@inlined
def _edge(shape: Any, operands: Operands, target: int, source: int) -> Operands:
    row, head = row_zeros(shape), head_zeros(shape)
    return Operands(
        load(operands.source_rows, source, 0, row),
        load(operands.source_terms, source, 0, head),
        load(operands.target_rows, target, 0, row),
        load(operands.target_terms, target, 0, head),
        load(operands.shared_row, 0, 0, row),
    )


@inlined
def _prefetch_source(shape: Any, operands: Operands, source: int) -> None:
    prefetch(operands.source_rows, source, 0, row_zeros(shape))
    prefetch(operands.source_terms, source, 0, head_zeros(shape))


@inlined
def _kept(shape: Any, options: Options, target: int, source: int) -> Any:
    if options.dropout == 0:
        return head_zeros(shape) + 1.0
    return dropout_factors(pair_key(target, source, options.seed), options.dropout, head_zeros(shape))


@inlined
def _attention(shape: Any, edge: Operands, options: Options, softmax: Any, target: int) -> Any:
    head = head_zeros(shape)
    shift, scale = load(softmax, target, 0, head), load(softmax, target, lane_count(head), head)
    return exp(logit_of(shape)(edge, options.slope) - shift) * scale


@inner
def _forward_block(
    block: int, shape: Any, rows: Rows, operands: Operands, options: Options, bias: Any, out: Any, softmax: Any
) -> None:
    row, head = row_zeros(shape), head_zeros(shape)
    for target in range(rows.blocks[block], rows.blocks[block + 1]):
        shift, total, gathered = head, head, row
        for place in range(rows.starts[target], rows.starts[target + 1]):
            _prefetch_source(shape, operands, upcoming(rows.others, place))
            source = rows.others[place]
            edge = _edge(shape, operands, target, source)
            logit = logit_of(shape)(edge, options.slope)
            if place == rows.starts[target]:
                shift = logit
            elif any_positive(logit - shift - HEADROOM):
                raised = where_positive(logit - shift, logit, shift)
                shrink = exp(shift - raised)
                shift, total, gathered = raised, total * shrink, gathered * spread(shrink, row)
            weight = exp(logit - shift) * entry(rows.weights, place, 1.0)
            total += weight
            gathered += spread(weight * _kept(shape, options, target, source), row) * edge.source_rows
        scale = where_positive(total, 1.0 / total, 0.0)
        store(out, target, 0, gathered * spread(scale, row) + load(bias, 0, 0, row))
        store(softmax, target, 0, shift)
        store(softmax, target, lane_count(head), scale)


@inner
def _target_block(
    block: int, shape: Any, rows: Rows, operands: Operands, options: Options, softmax: Any, upstream: Any, found: Any
) -> None:
    """A logit's gradient is attention * (gain - mean gain). Its two halves are summed apart, so one pass does."""
    row, head = row_zeros(shape), head_zeros(shape)
    for target in range(rows.blocks[block], rows.blocks[block + 1]):
        pull = load(upstream, target, 0, row)
        mean_gain, gained_terms, plain_terms, gained_rows, plain_rows = head, head, head, row, row
        for place in range(rows.starts[target], rows.starts[target + 1]):
            _prefetch_source(shape, operands, upcoming(rows.others, place))
            source = rows.others[place]
            edge = _edge(shape, operands, target, source)
            attention = _attention(shape, edge, options, softmax, target) * entry(rows.weights, place, 1.0)
            gain = attention * _kept(shape, options, target, source) * head_sums(pull * edge.source_rows, head)
            gained = gradients_of(shape)(edge, options.slope, gain, row)
            plain = gradients_of(shape)(edge, options.slope, attention, row)
            mean_gain += gain
            gained_terms += gained.target_terms
            plain_terms += plain.target_terms
            gained_rows += gained.target_rows
            plain_rows += plain.target_rows
        store(softmax, target, 2 * lane_count(head), mean_gain)
        store(found[0], target, 0, gained_rows - spread(mean_gain, row) * plain_rows)
        store(found[1], target, 0, gained_terms - mean_gain * plain_terms)


@inner
def _source_block(
    block: int, shape: Any, rows: Rows, operands: Operands, options: Options, softmax: Any, upstream: Any, found: Any
) -> None:
    row, head = row_zeros(shape), head_zeros(shape)
    shared = row
    for source in range(rows.blocks[block], rows.blocks[block + 1]):
        source_rows, source_terms = row, head
        for place in range(rows.starts[source], rows.starts[source + 1]):
            later = upcoming(rows.others, place)
            prefetch(upstream, later, 0, row)
            prefetch(softmax, later, 0, head)
            prefetch(operands.target_rows, later, 0, row)
            prefetch(operands.target_terms, later, 0, head)
            target = rows.others[place]
            edge, pull = _edge(shape, operands, target, source), load(upstream, target, 0, row)
            attention = _attention(shape, edge, options, softmax, target) * entry(rows.weights, place, 1.0)
            applied = attention * _kept(shape, options, target, source)
            mean_gain = load(softmax, target, 2 * lane_count(head), head)
            to_logit = applied * head_sums(pull * edge.source_rows, head) - attention * mean_gain
            gradients = gradients_of(shape)(edge, options.slope, to_logit, row)
            source_rows += spread(applied, row) * pull + gradients.source_rows
            source_terms += gradients.source_terms
            shared += gradients.shared_row
        store(found[0], source, 0, source_rows)
        store(found[1], source, 0, source_terms)
    store(found[2], block, 0, shared)


@threaded
def _forward(shape: Any, rows: Rows, operands: Operands, options: Options, bias: Any, out: Any, softmax: Any) -> None:
    for block in prange(BLOCKS):
        _forward_block(np.int64(block), shape, rows, operands, options, bias, out, softmax)


@threaded
def _backward_targets(shape: Any, rows: Rows, operands: Operands, options: Options, softmax: Any, upstream: Any, found: Any) -> None:
    for block in prange(BLOCKS):
        _target_block(np.int64(block), shape, rows, operands, options, softmax, upstream, found)

@threaded
def _backward_sources(shape: Any, rows: Rows, operands: Operands, options: Options, softmax: Any, upstream: Any, found: Any) -> None:
    for block in prange(BLOCKS):
        _source_block(np.int64(block), shape, rows, operands, options, softmax, upstream, found)
