from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn as pyg

from graphken.kernels.edge_scores import Operands
from graphken.nn.layers import drop_in


class GATv2Conv(drop_in.Fused, pyg.GATv2Conv):
    """PyG's `GATv2Conv` (Brody et al., ICLR 2022) on the fused kernel: same arguments, weights and outputs.

    Parameters
    ----------
    in_channels : int or (int, int)
        The width of the input, or of the sources' and the targets' inputs. -1 takes it from the first call.
    out_channels : int
        The width of each head's output.
    heads : int, default=1
        The number of attention heads.
    concat : bool, default=True
        Put the heads side by side. Otherwise they are averaged.
    negative_slope : float, default=0.2
        The slope of the LeakyReLU below zero.
    dropout : float, default=0.0
        The share of the attention weights that training drops.
    add_self_loops : bool, default=True
        Give each node exactly one edge to itself.
    edge_dim : int, optional
        The width of the edge features, if there are any.
    fill_value : float, Tensor or str, default="mean"
        The features of the added self-loops, or how to reduce a node's edges to get them.
    bias : bool, default=True
        Learn a bias for the output.
    share_weights : bool, default=False
        Map sources and targets with the same matrix.
    residual : bool, default=False
        Add a linear map of the input to the output.
    **keywords
        Passed to PyG's `MessagePassing`. An `aggr` other than the sum, `flow="target_to_source"` and
        `decomposed_layers` raise a `ValueError`.

    Examples
    --------
    >>> import torch
    >>> import graphken as gk
    >>> layer = gk.nn.GATv2Conv(8, 4, heads=2)
    >>> layer(torch.ones(3, 8), torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([3, 8])
    """

    @torch.compiler.disable
    def forward(
        self, x: Any, edge_index: Any, edge_attr: Tensor | None = None, return_attention_weights: bool | None = None
    ) -> Any:
        """Give each target the attention-weighted sum of its sources' mapped features.

        Parameters
        ----------
        x : Tensor or (Tensor, Tensor)
            A row of features for each node, or for each source and each target of a bipartite graph.
        edge_index : Tensor
            A row of sources and a row of targets. A sparse matrix takes PyG's own path.
        edge_attr : Tensor, optional
            A row of `edge_dim` features for each edge.
        return_attention_weights : bool, optional
            Also return the edges, with their self-loops, and each one's attention per head.

        Returns
        -------
        Tensor or (Tensor, (Tensor, Tensor))
            A row for each target, paired with the edges and their attention if those were asked for.

        Examples
        --------
        >>> import torch
        >>> import graphken as gk
        >>> layer = gk.nn.GATv2Conv(8, 4, heads=2)
        >>> edge_index = torch.tensor([[0, 1], [1, 2]])
        >>> out, (edges, attention) = layer(torch.ones(3, 8), edge_index, return_attention_weights=True)
        >>> attention.shape  # two edges and three self-loops
        torch.Size([5, 2])
        """
        if drop_in.needs_messages(self, edge_index):
            return super().forward(x, edge_index, edge_attr, return_attention_weights)
        x_source, x_target = drop_in.sources_and_targets(x)
        if x_target is None or (edge_attr is not None and self.lin_edge is None):
            raise ValueError("GATv2Conv needs features for the target nodes, and edge_dim if edge_attr is given")
        (rows,) = drop_in.project(self, self.lin_l, x_source)
        if self.share_weights and x_target is x_source:
            target_rows = rows
        else:
            (target_rows,) = drop_in.project(self, self.lin_r, x_target)
        with_attention = bool(return_attention_weights)
        edges = drop_in.layer_edges(self, edge_index, edge_attr, len(target_rows), len(rows), with_attention)
        edge_rows = None
        if edges.features is not None:
            (edge_rows,) = drop_in.project(self, self.lin_edge, edges.features)
        operands = Operands(rows, target_rows=target_rows, edge_rows=edge_rows, shared_row=self.att)
        return drop_in.layer_output(self, "gatv2", operands, edges, x_target)
