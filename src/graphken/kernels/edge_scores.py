"""What distinguishes one attention layer from another: an edge's logit per head, and its derivatives.

The sweeps in `attention.py` know nothing else about a layer. To add one, write its pair of functions here.
"""

from typing import Any, NamedTuple

from numba import typeof

from graphken.kernels.lanes import head_sums, instruction, spread, where_positive
from graphken.kernels.launch import ShapeType, inlined


class Operands(NamedTuple):
    """The inputs of attention, or their gradients: matrices outside a sweep, one edge's lanes inside it.

    Terms have one value per head, rows have heads x width. What a score does not use is None, and reads as zero.
    """

    source_rows: Any  # also the messages
    source_terms: Any = None
    target_rows: Any = None
    target_terms: Any = None
    shared_row: Any = None  # one row for all edges


@inlined
def oodgat_logit(edge: Operands, slope: float) -> Any:
    """-|w_i - w_j|. The paper adds 1, which the softmax cancels."""
    gap = edge.target_terms - edge.source_terms
    return where_positive(gap, 0.0 - gap, gap)


@inlined
def oodgat_gradients(edge: Operands, slope: float, upstream: Any, none: Any) -> Operands:
    gap = edge.target_terms - edge.source_terms
    source = where_positive(gap, upstream, where_positive(0.0 - gap, 0.0 - upstream, 0.0))
    return Operands(none, source, none, 0.0 - source, none)


@inlined
def gat_logit(edge: Operands, slope: float) -> Any:
    """LeakyReLU(a1 . z_i + a2 . z_j), from the two products."""
    total = edge.target_terms + edge.source_terms
    return total * where_positive(total, 1.0, slope)


@inlined
def gat_gradients(edge: Operands, slope: float, upstream: Any, none: Any) -> Operands:
    each = upstream * where_positive(edge.target_terms + edge.source_terms, 1.0, slope)
    return Operands(none, each, none, each, none)


@inlined
def gatv2_logit(edge: Operands, slope: float) -> Any:
    """a . LeakyReLU(z_i + z_j)."""
    total = edge.target_rows + edge.source_rows
    return head_sums(edge.shared_row * where_positive(total, total, total * slope), edge.source_terms)


@inlined
def gatv2_gradients(edge: Operands, slope: float, upstream: Any, none: Any) -> Operands:
    total = edge.target_rows + edge.source_rows
    passed = spread(upstream, total) * where_positive(total, 1.0, slope)
    each = passed * edge.shared_row
    return Operands(each, edge.source_terms, each, edge.target_terms, passed * total)


SCORES = {
    "oodgat": (oodgat_logit, oodgat_gradients),
    "gat": (gat_logit, gat_gradients),
    "gatv2": (gatv2_logit, gatv2_gradients),
}


def _chosen(function: Any) -> Any:
    return typeof(function), lambda context, *_: context.get_dummy_value()


@instruction
def logit_of(kind: ShapeType) -> Any:
    return _chosen(SCORES[kind.shape.score][0])


@instruction
def gradients_of(kind: ShapeType) -> Any:
    return _chosen(SCORES[kind.shape.score][1])
