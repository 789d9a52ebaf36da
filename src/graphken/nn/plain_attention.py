"""Attention in plain torch, for the devices and number types that have no kernel. It stores per-edge tensors."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from graphken.kernels.edge_scores import Operands
from graphken.nn.edges import Edges

LOGITS: dict[str, Callable[[Operands, float], Tensor]] = {
    "oodgat": lambda edge, _: 1 - (edge.target_terms - edge.source_terms).abs(),
    "gat": lambda edge, slope: functional.leaky_relu(edge.target_terms + edge.source_terms, slope),
    "gatv2": lambda edge, slope: (
        edge.shared_row * functional.leaky_relu(edge.target_rows + edge.source_rows, slope)
    ).sum(-1),
}


def attend_plainly(score: str, operands: Operands, edges: Edges, slope: float, dropout: float) -> Tensor:
    sources, targets, weights = edges.as_tensors(operands.source_rows.device)
    picks = (sources, sources, targets, targets, slice(None))
    edge = Operands(*(None if part is None else part[pick] for part, pick in zip(operands, picks, strict=True)))
    logits = LOGITS[score](edge, slope)
    zeros = logits.new_zeros(len(edges.by_target.starts) - 1, logits.shape[1])
    largest = zeros.scatter_reduce(0, targets[:, None].expand_as(logits), logits.detach(), "amax", include_self=False)
    raised = torch.exp(logits - largest[targets])
    if weights is not None:
        raised = raised * weights[:, None].to(raised.dtype)
    attention = functional.dropout(raised / zeros.index_add(0, targets, raised)[targets], dropout)
    messages = attention[..., None] * edge.source_rows
    return messages.new_zeros(len(zeros), *messages.shape[1:]).index_add(0, targets, messages)
