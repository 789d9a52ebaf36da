from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn as pyg

from graphken.kernels.edge_scores import Operands
from graphken.nn.layers import drop_in


class GATConv(drop_in.Fused, pyg.GATConv):
    """PyG's `GATConv` (Veličković et al., ICLR 2018) on the fused kernel: same arguments, weights and outputs.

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
    residual : bool, default=False
        Add a linear map of the input to the output.
    **keywords
        Passed to PyG's `MessagePassing`. An `aggr` other than the sum, `flow="target_to_source"` and
        `decomposed_layers` raise a `ValueError`.

    Examples
    --------
    >>> import torch
    >>> import graphken as gk
    >>> layer = gk.nn.GATConv(8, 4, heads=2)
    >>> layer(torch.ones(3, 8), torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([3, 8])
    """

    @torch.compiler.disable
    def forward(
        self,
        x: Any,
        edge_index: Any,
        edge_attr: Tensor | None = None,
        size: tuple[int, int] | None = None,
        return_attention_weights: bool | None = None,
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
        size : (int, int), optional
            The numbers of sources and targets.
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
        >>> layer = gk.nn.GATConv(8, 4, heads=2)
        >>> edge_index = torch.tensor([[0, 1], [1, 2]])
        >>> out, (edges, attention) = layer(torch.ones(3, 8), edge_index, return_attention_weights=True)
        >>> attention.shape  # two edges and three self-loops
        torch.Size([5, 2])
        """
        if drop_in.needs_messages(self, edge_index):
            return super().forward(x, edge_index, edge_attr, size, return_attention_weights)
        x_source, x_target = drop_in.sources_and_targets(x)
        rows, source_terms, target_terms = self._project(x_source, x_target)
        sources = len(rows)
        targets = _target_count(size, sources, target_terms)
        if self.lin_edge is None:  # As in PyG, a layer without `edge_dim` ignores edge features.
            edge_attr = None
        edges = drop_in.layer_edges(self, edge_index, edge_attr, targets, sources, bool(return_attention_weights))
        operands = Operands(rows, source_terms, target_terms=target_terms, edge_terms=self._edge_terms(edges.features))
        return drop_in.layer_output(self, "gat", operands, edges, x_target)

    def _project(self, x_source: Any, x_target: Any) -> tuple[Tensor, Tensor, Tensor | None]:
        """The sources' rows, their terms, and the targets' terms."""
        if x_target is x_source and self.lin is not None:
            rows, source_terms, target_terms = drop_in.project(self, self.lin, x_source, self.att_src, self.att_dst)
            return rows, source_terms, target_terms
        rows, source_terms = drop_in.project(self, self.lin or self.lin_src, x_source, self.att_src)
        if x_target is None:
            return rows, source_terms, None
        _, target_terms = drop_in.project(self, self.lin or self.lin_dst, x_target, self.att_dst)
        return rows, source_terms, target_terms

    def _edge_terms(self, edge_attr: Tensor | None) -> Tensor | None:
        if edge_attr is None:
            return None
        # The map of the identity, folded with the attention vector, spares an edges x heads x width tensor.
        basis = torch.eye(edge_attr.shape[1], dtype=edge_attr.dtype, device=edge_attr.device)
        _, terms_of_basis = drop_in.project(self, self.lin_edge, basis, self.att_edge)
        return edge_attr @ terms_of_basis


def _target_count(size: tuple[int, int] | None, sources: int, target_terms: Tensor | None) -> int:
    """The number of targets, checked against `size`."""
    if target_terms is not None:
        targets = len(target_terms)
    elif size:
        targets = size[1]
    else:
        targets = sources
    if size and any(given not in (None, actual) for given, actual in zip(size, (sources, targets), strict=True)):
        raise ValueError(f"size is {tuple(size)}, but x has {sources} source and {targets} target nodes")
    return targets
