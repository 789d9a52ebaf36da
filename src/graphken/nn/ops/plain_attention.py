"""Attention in plain torch, for the devices and number types that have no kernel. It stores per-edge tensors."""

import torch
from torch import Tensor
from torch.nn import functional

from graphken.kernels.edge_scores import EdgeScore, Operands, Options
from graphken.nn.ops.edges import Edges


def attend_plainly(score: EdgeScore, operands: Operands, edges: Edges, options: Options) -> tuple[Tensor, Tensor]:
    """The output per head, and the attention in the caller's order of edges, if they have ids."""
    device = operands.source_rows.device
    sources, targets, weights = edges.as_tensors(device)
    target_count = len(edges.by_target.starts) - 1
    edge_ids = None
    if edges.by_target.edge_ids is not None:
        edge_ids = torch.as_tensor(edges.by_target.edge_ids, device=device)

    per_edge = Operands(
        source_rows=_picked(operands.source_rows, sources),
        source_terms=_picked(operands.source_terms, sources),
        target_rows=_picked(operands.target_rows, targets),
        target_terms=_picked(operands.target_terms, targets),
        edge_rows=_picked(operands.edge_rows, edge_ids),
        edge_terms=_picked(operands.edge_terms, edge_ids),
        shared_row=operands.shared_row,
    )
    logits = score.torch_logit(per_edge, options)
    attention = _softmax_by_target(logits, weights, targets, target_count)
    attention = functional.dropout(attention, float(options.dropout))

    messages = attention[..., None] * per_edge.source_rows
    out = messages.new_zeros(target_count, *messages.shape[1:]).index_add(0, targets, messages)
    if edge_ids is not None:
        attention = attention[edge_ids.argsort()]
    return out, attention


def _picked(operand: Tensor | None, indices: Tensor | None) -> Tensor | None:
    return None if operand is None else operand[indices]


def _softmax_by_target(logits: Tensor, weights: Tensor | None, targets: Tensor, target_count: int) -> Tensor:
    zeros = logits.new_zeros(target_count, logits.shape[1])
    largest = zeros.scatter_reduce(0, targets[:, None].expand_as(logits), logits.detach(), "amax", include_self=False)
    exponentials = torch.exp(logits - largest[targets])
    if weights is not None:
        exponentials = exponentials * weights[:, None].to(exponentials.dtype)
    totals = zeros.index_add(0, targets, exponentials)
    return exponentials / totals[targets]
