"""The Triton form of each score in `kernels/edge_scores.py`, where the formulas are.

Each function returns the logit, and then its derivatives by its first five arguments in turn. What a pass does not
use compiles away. `source_rows` and `source_terms` come with the edge's added, so those have the same derivatives.
Rows are (edges, heads, width) and terms (edges, heads, 1), or anything that broadcasts to those.
"""

import triton
import triton.language as tl

from graphken.kernels import edge_scores

LARGEST_EXPONENT = tl.constexpr(edge_scores.LARGEST_EXPONENT)


@triton.jit
def _head_sums(rows):
    return tl.sum(rows, 2, keep_dims=True)


@triton.jit
def oodgat_score(source_rows, source_terms, target_rows, target_terms, shared_row, slope, scale):
    zero = tl.zeros([1, 1, 1], tl.float32)
    gap = target_terms - source_terms
    logit = -tl.abs(gap)
    sign = tl.where(gap > 0, 1.0, tl.where(gap < 0, -1.0, 0.0))
    return logit, zero, sign, zero, -sign, zero


@triton.jit
def gat_score(source_rows, source_terms, target_rows, target_terms, shared_row, slope, scale):
    zero = tl.zeros([1, 1, 1], tl.float32)
    total = source_terms + target_terms
    by_terms = tl.where(total > 0, 1.0, slope)
    return by_terms * total, zero, by_terms, zero, by_terms, zero


@triton.jit
def gatv2_score(source_rows, source_terms, target_rows, target_terms, shared_row, slope, scale):
    zero = tl.zeros([1, 1, 1], tl.float32)
    total = source_rows + target_rows
    passed = tl.where(total > 0, 1.0, slope)
    activated = passed * total
    logit = _head_sums(shared_row * activated)
    by_rows = shared_row * passed
    return logit, by_rows, zero, by_rows, zero, activated


@triton.jit
def dot_score(source_rows, source_terms, target_rows, target_terms, shared_row, slope, scale):
    zero = tl.zeros([1, 1, 1], tl.float32)
    dot = _head_sums(source_rows * target_rows)
    by_dot = tl.where(dot > 0, 1.0, slope) * scale
    return by_dot * dot, by_dot * target_rows, zero, by_dot * source_rows, zero, zero


@triton.jit
def mixed_score(source_rows, source_terms, target_rows, target_terms, shared_row, slope, scale):
    zero = tl.zeros([1, 1, 1], tl.float32)
    total = source_terms + target_terms
    passed = tl.where(total > 0, 1.0, slope)
    gate = 1.0 / (1.0 + tl.exp(tl.minimum(-_head_sums(source_rows * target_rows), LARGEST_EXPONENT)))
    by_terms = passed * gate
    by_dot = by_terms * total * (1.0 - gate)
    by_source_rows = by_dot * target_rows
    by_target_rows = by_dot * source_rows
    return by_terms * total, by_source_rows, by_terms, by_target_rows, by_terms, zero
