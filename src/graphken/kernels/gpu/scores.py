"""What distinguishes one attention layer from another on the GPU: `kernels/edge_scores.py` in Triton.

Rows are (edges, heads, width) and terms (edges, heads, 1), or anything that broadcasts to those.
"""

import triton
import triton.language as tl


@triton.jit
def _sums(rows):
    return tl.sum(rows, 2, keep_dims=True)


@triton.jit
def scored(SCORE: tl.constexpr, source_rows, source_terms, target_rows, target_terms, shared_row, slope, scale):
    """The logit, and its derivatives by each argument in turn. What a pass does not use compiles away.

    `source_rows` and `source_terms` come with the edge's own added, so those have the same derivatives.
    """
    none = tl.zeros([1, 1, 1], tl.float32)
    by_source_rows, by_source_terms, by_target_rows, by_target_terms, by_shared = none, none, none, none, none
    if SCORE == "oodgat":
        gap = target_terms - source_terms
        logit = -tl.abs(gap)
        by_source_terms = tl.where(gap > 0, 1.0, tl.where(gap < 0, -1.0, 0.0))
        by_target_terms = -by_source_terms
    elif SCORE == "gatv2":
        total = source_rows + target_rows
        passed = tl.where(total > 0, 1.0, slope)
        by_shared = passed * total
        logit = _sums(shared_row * by_shared)
        by_source_rows = shared_row * passed
        by_target_rows = by_source_rows
    elif SCORE == "dot":
        dot = _sums(source_rows * target_rows)
        passed = tl.where(dot > 0, 1.0, slope) * scale
        logit = passed * dot
        by_source_rows, by_target_rows = passed * target_rows, passed * source_rows
    else:
        total = source_terms + target_terms
        by_source_terms = tl.where(total > 0, 1.0, slope)
        if SCORE == "mixed":
            gate = 1.0 / (1.0 + tl.exp(tl.minimum(-_sums(source_rows * target_rows), 80.0)))
            by_source_terms = by_source_terms * gate
            by_dot = by_source_terms * total * (1.0 - gate)
            by_source_rows, by_target_rows = by_dot * target_rows, by_dot * source_rows
        logit = by_source_terms * total
        by_target_terms = by_source_terms
    return logit, by_source_rows, by_source_terms, by_target_rows, by_target_terms, by_shared
