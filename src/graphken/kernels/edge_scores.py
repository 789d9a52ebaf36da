"""What distinguishes one attention layer from another: an edge's logit per head, and its derivatives.

The sweeps on the CPU, those on a GPU and the path in plain torch know nothing else about a layer.
In the formulas, z_i is the target's row, z_j the source's and z_ij the edge's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import typeof
from torch import Tensor
from torch.nn.functional import leaky_relu

from graphken.kernels.lanes import exp, head_sums, instruction, spread, where_positive
from graphken.kernels.launch import ShapeType, inlined

LARGEST_EXPONENT = 80.0  # The sigmoid's exponent is capped, as `exp` overflows float32 past 88.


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


@dataclass(frozen=True)
class EdgeScore:
    """One attention score in its three forms, which must agree."""

    name: str
    reads: tuple[str, ...]  # the fields of `Operands` that a layer may give

    # For one edge's lanes: (edge, options) gives the logit, and (edge, options, the logit's gradient, a row of zeros)
    # gives the gradient of each operand. Gradients of operands that the score does not read are never stored.
    numba_logit: Any
    numba_gradients: Any

    triton_name: str  # of a function in gpu/scores.py
    torch_logit: Callable[[Operands, Options], Tensor]  # for all edges at once

    @property
    def triton_function(self) -> Any:
        from graphken.kernels.gpu import scores  # Triton is optional, and only a GPU needs it.

        return getattr(scores, self.triton_name)


@inlined
def _slope_at(value: Any, options: Options) -> Any:
    return where_positive(value, 1.0, options.slope)


@inlined
def _dot(edge: Operands) -> Any:
    return head_sums(edge.target_rows * edge.source_rows, edge.source_terms)


@inlined
def _sigmoid(value: Any) -> Any:
    return 1.0 / (1.0 + exp(where_positive(value + LARGEST_EXPONENT, 0.0 - value, LARGEST_EXPONENT)))


@inlined
def _through_dot(edge: Operands, to_dot: Any, to_terms: Any, zeros: Any) -> Operands:
    each = spread(to_dot, zeros)
    return Operands(each * edge.target_rows, to_terms, each * edge.source_rows, to_terms, zeros, to_terms, zeros)


def _sum_of_given(*parts: Tensor | None) -> Tensor:
    first, *rest = (part for part in parts if part is not None)
    return sum(rest, first)


def _torch_dot(edge: Operands) -> Tensor:
    return (edge.target_rows * edge.source_rows).sum(-1)


def oodgat_reference(edge: Operands, options: Options) -> Tensor:
    """1 - |w_i - w_j|, where w is a node's term. The kernels leave out the 1, which the softmax cancels."""
    return 1 - (edge.target_terms - edge.source_terms).abs()


@inlined
def oodgat_logit(edge: Operands, options: Options) -> Any:
    gap = edge.target_terms - edge.source_terms
    return where_positive(gap, 0.0 - gap, gap)


@inlined
def oodgat_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    gap = edge.target_terms - edge.source_terms
    source = where_positive(gap, upstream, where_positive(0.0 - gap, 0.0 - upstream, 0.0))
    return Operands(zeros, source, zeros, 0.0 - source, zeros, source, zeros)


def gat_reference(edge: Operands, options: Options) -> Tensor:
    """LeakyReLU(a1 . z_i + a2 . z_j + a3 . z_ij), from the three products."""
    total = _sum_of_given(edge.target_terms, edge.source_terms, edge.edge_terms)
    return leaky_relu(total, float(options.slope))


@inlined
def gat_logit(edge: Operands, options: Options) -> Any:
    total = edge.target_terms + edge.source_terms + edge.edge_terms
    return total * _slope_at(total, options)


@inlined
def gat_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    each = upstream * _slope_at(edge.target_terms + edge.source_terms + edge.edge_terms, options)
    return Operands(zeros, each, zeros, each, zeros, each, zeros)


def gatv2_reference(edge: Operands, options: Options) -> Tensor:
    """a . LeakyReLU(z_i + z_j + z_ij)."""
    total = _sum_of_given(edge.target_rows, edge.source_rows, edge.edge_rows)
    return (edge.shared_row * leaky_relu(total, float(options.slope))).sum(-1)


@inlined
def gatv2_logit(edge: Operands, options: Options) -> Any:
    total = edge.target_rows + edge.source_rows + edge.edge_rows
    return head_sums(edge.shared_row * where_positive(total, total, total * options.slope), edge.source_terms)


@inlined
def gatv2_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    total = edge.target_rows + edge.source_rows + edge.edge_rows
    arriving = spread(upstream, zeros)
    passed = where_positive(total, arriving, arriving * options.slope)
    each = passed * edge.shared_row
    return Operands(each, upstream, each, upstream, each, upstream, passed * total)


def dot_reference(edge: Operands, options: Options) -> Tensor:
    """LeakyReLU(scale * z_i . z_j): SuperGAT's DP and SD."""
    return leaky_relu(_torch_dot(edge) * float(options.scale), float(options.slope))


@inlined
def dot_logit(edge: Operands, options: Options) -> Any:
    dot = _dot(edge)
    return dot * _slope_at(dot, options) * options.scale


@inlined
def dot_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    return _through_dot(edge, upstream * _slope_at(_dot(edge), options) * options.scale, upstream, zeros)


def mixed_reference(edge: Operands, options: Options) -> Tensor:
    """LeakyReLU((a1 . z_i + a2 . z_j) * sigmoid(z_i . z_j)): SuperGAT's MX."""
    total = _sum_of_given(edge.target_terms, edge.source_terms)
    return leaky_relu(total * _torch_dot(edge).sigmoid(), float(options.slope))


@inlined
def mixed_logit(edge: Operands, options: Options) -> Any:
    return gat_logit(edge, options) * _sigmoid(_dot(edge))


@inlined
def mixed_gradients(edge: Operands, options: Options, upstream: Any, zeros: Any) -> Operands:
    total = edge.target_terms + edge.source_terms
    gate = _sigmoid(_dot(edge))
    to_terms = upstream * _slope_at(total, options) * gate
    return _through_dot(edge, to_terms * total * (1.0 - gate), to_terms, zeros)


SCORES = (
    EdgeScore(
        name="oodgat",
        reads=("source_rows", "source_terms", "target_terms"),
        numba_logit=oodgat_logit,
        numba_gradients=oodgat_gradients,
        triton_name="oodgat_score",
        torch_logit=oodgat_reference,
    ),
    EdgeScore(
        name="gat",
        reads=("source_rows", "source_terms", "target_terms", "edge_terms"),
        numba_logit=gat_logit,
        numba_gradients=gat_gradients,
        triton_name="gat_score",
        torch_logit=gat_reference,
    ),
    EdgeScore(
        name="gatv2",
        reads=("source_rows", "target_rows", "edge_rows", "shared_row"),
        numba_logit=gatv2_logit,
        numba_gradients=gatv2_gradients,
        triton_name="gatv2_score",
        torch_logit=gatv2_reference,
    ),
    EdgeScore(
        name="dot",
        reads=("source_rows", "target_rows"),
        numba_logit=dot_logit,
        numba_gradients=dot_gradients,
        triton_name="dot_score",
        torch_logit=dot_reference,
    ),
    EdgeScore(
        name="mixed",
        reads=("source_rows", "source_terms", "target_rows", "target_terms"),
        numba_logit=mixed_logit,
        numba_gradients=mixed_gradients,
        triton_name="mixed_score",
        torch_logit=mixed_reference,
    ),
)


def score_named(name: str) -> EdgeScore:
    for score in SCORES:
        if score.name == name:
            return score
    names = ", ".join(score.name for score in SCORES)
    raise ValueError(f"the attention score must be one of {names}, not {name!r}")


def _at_compile_time(function: Any) -> Any:
    """A function as a compile-time constant. Passed as an argument, it would defeat Numba's cache on disk."""
    return typeof(function), lambda context, *_: context.get_dummy_value()


@instruction
def logit_of(kind: ShapeType) -> Any:
    return _at_compile_time(score_named(kind.shape.score).numba_logit)


@instruction
def gradients_of(kind: ShapeType) -> Any:
    return _at_compile_time(score_named(kind.shape.score).numba_gradients)
