from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn as pyg

from graphken.kernels.edge_scores import Operands
from graphken.nn.layers import drop_in


class GATConv(drop_in.Fused, pyg.GATConv):
    """PyG's `GATConv` (Veličković et al., ICLR 2018) on the fused kernel: same arguments, weights and outputs."""

    @torch.compiler.disable
    def forward(
        self,
        x: Any,
        edge_index: Any,
        edge_attr: Tensor | None = None,
        size: tuple[int, int] | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        if drop_in.needs_messages(self, edge_index):
            return super().forward(x, edge_index, edge_attr, size, return_attention_weights)
        x_source, x_target = x if isinstance(x, tuple | list) else (x, x)
        if x_target is x_source and self.lin is not None:
            rows, source_terms, target_terms = drop_in.project(self, self.lin, x_source, self.att_src, self.att_dst)
        else:
            rows, source_terms = drop_in.project(self, self.lin or self.lin_src, x_source, self.att_src)
            target_terms = None
            if x_target is not None:
                _, target_terms = drop_in.project(self, self.lin or self.lin_dst, x_target, self.att_dst)
        targets = len(target_terms) if target_terms is not None else size[1] if size else len(rows)
        if size and any(given not in (None, found) for given, found in zip(size, (len(rows), targets), strict=True)):
            raise ValueError(f"size is {tuple(size)}, but x has {len(rows)} source and {targets} target nodes")
        edge_attr = None if self.lin_edge is None else edge_attr
        per_edge = edge_attr is not None or bool(return_attention_weights)
        edges, edge_index, edge_attr = drop_in.listed_edges(self, edge_index, edge_attr, (targets, len(rows)), per_edge)
        operands = Operands(rows, source_terms, None, target_terms, None, self._edge_terms(edge_attr))
        return drop_in.finish(self, "gat", operands, edges, x_target, edge_index if return_attention_weights else None)

    def _edge_terms(self, edge_attr: Tensor | None) -> Tensor | None:
        if edge_attr is None:
            return None
        # The map of the identity, folded with the attention vector, spares an edges x heads x width tensor.
        basis = torch.eye(edge_attr.shape[1], dtype=edge_attr.dtype, device=edge_attr.device)
        return edge_attr @ drop_in.project(self, self.lin_edge, basis, self.att_edge)[1]
