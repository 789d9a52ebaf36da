"""What distinguishes one attention layer from another: an edge's logit per head, and its derivatives.

The sweeps in `attention.py` know nothing else about a layer. To add one, write its pair of functions here.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from graphken.kernels.lanes import exp, head_sums, instruction, spread, where_positive
from graphken.kernels.launch import ShapeType, inlined


class Operands(NamedTuple):
    """The inputs of attention, or their gradients: matrices outside a sweep, one edge's lanes inside it.

    Rows have heads x width values and terms one per head. What a score does not use is None, and reads as zero.
    """

    source_rows: Any  # also the messages
    source_terms: Any = None
    target_rows: Any = None
    target_terms: Any = None
    edge_rows: Any = None
    edge_terms: Any = None
    shared_row: Any = None  # one row for all edges


class Options(NamedTuple):
    slope: np.float32  # of the LeakyReLU
    scale: np.float32  # of a dot product
    dropout: np.float32
    seed: int


@inlined
def _slope_at(value: Any, options: Options) -> Any:
    return where_positive(value, 1.0, options.slope)


@inlined
def _dot(edge: Operands) -> Any:
    return head_sums(edge.target_rows * edge.source_rows, edge.source_terms)


@inlined
def _sigmoid(value: Any) -> Any:
    return 1.0 / (1.0 + exp(where_positive(value + 80.0, 0.0 - value, 80.0)))


@inlined
def _through_dot(edge: Operands, to_dot: Any, to_terms: Any, zeros: Any) -> Operands:
    each = spread(to_dot, zeros)
    return Operands(each * edge.target_rows, to_terms, each * edge.source_rows, to_terms, zeros, to_terms, zeros)


@inlined
def oodgat_logit(edge: Operands, options: Options) -> Any:
    """-|w_i - w_j|. The paper adds 1, which the softmax cancels."""
    gap = edge.target_terms - edge.source_terms
    return where_positive(gap, 0.0 - gap, gap)


@inlined
def oodgat_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    gap = edge.target_terms - edge.source_terms
    source = where_positive(gap, upstream, where_positive(0.0 - gap, 0.0 - upstream, 0.0))
    return Operands(zeros, source, zeros, 0.0 - source, zeros, source, zeros)


@inlined
def gat_logit(edge: Operands, options: Options) -> Any:
    """LeakyReLU(a1 . z_i + a2 . z_j + a3 . z_ij), from the three products."""
    total = edge.target_terms + edge.source_terms + edge.edge_terms
    return total * _slope_at(total, options)


@inlined
def gat_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    each = upstream * _slope_at(edge.target_terms + edge.source_terms + edge.edge_terms, options)
    return Operands(zeros, each, zeros, each, zeros, each, zeros)


@inlined
def gatv2_logit(edge: Operands, options: Options) -> Any:
    """a . LeakyReLU(z_i + z_j + z_ij)."""
    total = edge.target_rows + edge.source_rows + edge.edge_rows
    return head_sums(edge.shared_row * where_positive(total, total, total * options.slope), edge.source_terms)


@inlined
def gatv2_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    total, arriving = edge.target_rows + edge.source_rows + edge.edge_rows, spread(upstream, zeros)
    passed = where_positive(total, arriving, arriving * options.slope)
    each = passed * edge.shared_row
    return Operands(each, upstream, each, upstream, each, upstream, passed * total)


@inlined
def dot_logit(edge: Operands, options: Options) -> Any:
    """LeakyReLU(scale * z_i . z_j): SuperGAT's DP and SD."""
    dot = _dot(edge)
    return dot * _slope_at(dot, options) * options.scale


@inlined
def dot_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    return _through_dot(edge, upstream * _slope_at(_dot(edge), options) * options.scale, upstream, zeros)


@inlined
def mixed_logit(edge: Operands, options: Options) -> Any:
    """LeakyReLU((a1 . z_i + a2 . z_j) * sigmoid(z_i . z_j)): SuperGAT's MX."""
    return gat_logit(edge, options) * _sigmoid(_dot(edge))


@inlined
def mixed_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    total, gate = edge.target_terms + edge.source_terms, _sigmoid(_dot(edge))
    to_terms = upstream * _slope_at(total, options) * gate
    return _through_dot(edge, to_terms * total * (1.0 - gate), to_terms, zeros)


SCORES = {
    "oodgat": (oodgat_logit, oodgat_gradients),
    "gat": (gat_logit, gat_gradients),
    "gatv2": (gatv2_logit, gatv2_gradients),
    "dot": (dot_logit, dot_gradients),
    "mixed": (mixed_logit, mixed_gradients),
}


def _chosen(function: Any) -> Any:
    return typeof(function), lambda context, *_: context.get_dummy_value()


@instruction
def logit_of(kind: ShapeType) -> Any:
    return _chosen(SCORES[kind.shape.score][0])


@instruction
def gradients_of(kind: ShapeType) -> Any:
    return _chosen(SCORES[kind.shape.score][1])
