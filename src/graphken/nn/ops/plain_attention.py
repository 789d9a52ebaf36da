"""Attention in plain torch, for the devices and number types that have no kernel. It stores per-edge tensors."""

import torch
from torch import Tensor
from torch.nn import functional

from graphken.kernels.edge_scores import Operands, Options
from graphken.nn.ops.edges import Edges


def _total(*parts: Tensor | None) -> Tensor:
    first, *rest = (part for part in parts if part is not None)
    return sum(rest, first)


def _logits(score: str, edge: Operands, slope: float, scale: float) -> Tensor:
    if score == "oodgat":
        return 1 - (edge.target_terms - edge.source_terms).abs()
    if score == "gatv2":
        total = _total(edge.target_rows, edge.source_rows, edge.edge_rows)
        return (edge.shared_row * functional.leaky_relu(total, slope)).sum(-1)
    if score == "dot":
        return functional.leaky_relu((edge.target_rows * edge.source_rows).sum(-1) * scale, slope)
    total = _total(edge.target_terms, edge.source_terms, edge.edge_terms)
    if score == "mixed":
        total = total * (edge.target_rows * edge.source_rows).sum(-1).sigmoid()
    return functional.leaky_relu(total, slope)


def attend_plainly(score: str, operands: Operands, edges: Edges, options: Options) -> tuple[Tensor, Tensor]:
    """The output per head, and the attention in the caller's order of edges, if they have ids."""
    device = operands.source_rows.device
    sources, targets, weights = edges.as_tensors(device)
    ids = None if edges.by_target.edge_ids is None else torch.as_tensor(edges.by_target.edge_ids, device=device)
    picks = (sources, sources, targets, targets, ids, ids, slice(None))
    edge = Operands(*(None if part is None else part[pick] for part, pick in zip(operands, picks, strict=True)))
    logits = _logits(score, edge, float(options.slope), float(options.scale))
    zeros = logits.new_zeros(len(edges.by_target.starts) - 1, logits.shape[1])
    largest = zeros.scatter_reduce(0, targets[:, None].expand_as(logits), logits.detach(), "amax", include_self=False)
    raised = torch.exp(logits - largest[targets])
    if weights is not None:
        raised = raised * weights[:, None].to(raised.dtype)
    attention = functional.dropout(raised / zeros.index_add(0, targets, raised)[targets], float(options.dropout))
    messages = attention[..., None] * edge.source_rows
    out = messages.new_zeros(len(zeros), *messages.shape[1:]).index_add(0, targets, messages)
    return out, attention if ids is None else attention[ids.argsort()]
