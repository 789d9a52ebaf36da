from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn as pyg

from graphken.kernels.edge_scores import Operands
from graphken.nn.layers import drop_in


class GATv2Conv(drop_in.Fused, pyg.GATv2Conv):
    """PyG's `GATv2Conv` (Brody et al., ICLR 2022) on the fused kernel: same arguments, weights and outputs."""

    @torch.compiler.disable
    def forward(
        self, x: Any, edge_index: Any, edge_attr: Tensor | None = None, return_attention_weights: bool | None = None
    ) -> Any:
        if drop_in.needs_messages(self, edge_index):
            return super().forward(x, edge_index, edge_attr, return_attention_weights)
        x_source, x_target = x if isinstance(x, tuple | list) else (x, x)
        if x_target is None or (edge_attr is not None and self.lin_edge is None):
            raise ValueError("GATv2Conv needs features for the target nodes, and edge_dim if edge_attr is given")
        (rows,) = drop_in.project(self, self.lin_l, x_source)
        same = self.share_weights and x_target is x_source
        target_rows = rows if same else drop_in.project(self, self.lin_r, x_target)[0]
        counts, per_edge = (len(target_rows), len(rows)), edge_attr is not None or bool(return_attention_weights)
        edges, edge_index, edge_attr = drop_in.listed_edges(self, edge_index, edge_attr, counts, per_edge)
        edge_rows = None if edge_attr is None else drop_in.project(self, self.lin_edge, edge_attr)[0]
        operands = Operands(rows, target_rows=target_rows, edge_rows=edge_rows, shared_row=self.att)
        return drop_in.finish(
            self, "gatv2", operands, edges, x_target, edge_index if return_attention_weights else None
        )
