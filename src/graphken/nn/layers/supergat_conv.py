from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch_geometric import nn as pyg

from graphken.kernels import pairs
from graphken.kernels.edge_scores import Operands
from graphken.nn.layers import drop_in
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges, pairs_of, prepared
from graphken.nn.ops.pairs import pair_products
from graphken.nn.ops.seeds import draw_seed


class Form(NamedTuple):
    score: str  # the name of an `EdgeScore`
    pyg_type: str  # the form of PyG's that has the same parameters


FORMS = {
    "GO": Form(score="gat", pyg_type="MX"),
    "DP": Form(score="dot", pyg_type="SD"),
    "SD": Form(score="dot", pyg_type="SD"),
    "MX": Form(score="mixed", pyg_type="MX"),
}


class SuperGATConv(drop_in.Fused, pyg.SuperGATConv):
    """PyG's `SuperGATConv` (Kim and Oh, ICLR 2021) on the fused kernel, with the paper's GO and DP forms too.

    In training mode each call draws edges and non-edges, and `get_attention_loss()` says how well attention
    tells them apart.

    Parameters
    ----------
    in_channels : int
        The width of the input. -1 takes it from the first call.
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
    bias : bool, default=True
        Learn a bias for the output.
    attention_type : {"MX", "SD", "GO", "DP"}, default="MX"
        GO is GAT's score, DP a dot product, SD a scaled dot product, and MX is GO times the sigmoid of DP.
    neg_sample_ratio : float, default=0.5
        The number of non-edges drawn for each edge drawn.
    edge_sample_ratio : float, default=1.0
        The share of the edges that each call draws.
    is_undirected : bool, default=False
        Used only on PyG's own path. Otherwise a non-edge never has an edge in either direction.
    **keywords
        Passed to PyG's `MessagePassing`. An `aggr` other than the sum, `flow="target_to_source"` and
        `decomposed_layers` raise a `ValueError`.

    Examples
    --------
    >>> import torch
    >>> import graphken as gk
    >>> _ = torch.manual_seed(0)
    >>> layer = gk.nn.SuperGATConv(8, 4, heads=2)
    >>> out = layer(torch.ones(3, 8), torch.tensor([[0, 1], [1, 2]]))
    >>> bool(layer.get_attention_loss() > 0)
    True
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        bias: bool = True,
        attention_type: str = "MX",
        neg_sample_ratio: float = 0.5,
        edge_sample_ratio: float = 1.0,
        is_undirected: bool = False,
        **keywords: Any,
    ) -> None:
        if attention_type not in FORMS:
            raise ValueError(f"attention_type must be one of {', '.join(FORMS)}, not {attention_type!r}")
        super().__init__(
            in_channels,
            out_channels,
            heads=heads,
            concat=concat,
            negative_slope=negative_slope,
            dropout=dropout,
            add_self_loops=add_self_loops,
            bias=bias,
            attention_type=FORMS[attention_type].pyg_type,
            neg_sample_ratio=neg_sample_ratio,
            edge_sample_ratio=edge_sample_ratio,
            is_undirected=is_undirected,
            **keywords,
        )
        self.attention_type = attention_type

    @torch.compiler.disable
    def forward(
        self, x: Any, edge_index: Any, neg_edge_index: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
        """Give each node the attention-weighted sum of its sources' mapped features.

        Parameters
        ----------
        x : Tensor
            A row of features for each node.
        edge_index : Tensor
            A row of sources and a row of targets.
        neg_edge_index : Tensor, optional
            The non-edges for the attention loss. By default they are drawn.
        batch : Tensor, optional
            Each node's graph, in ascending order. A drawn non-edge then stays within one graph.

        Returns
        -------
        Tensor
            A row for each node.

        Examples
        --------
        >>> import torch
        >>> import graphken as gk
        >>> layer = gk.nn.SuperGATConv(8, 4, heads=2).eval()
        >>> layer(torch.ones(3, 8), torch.tensor([[0, 1], [1, 2]])).shape
        torch.Size([3, 8])
        """
        if drop_in.needs_messages(self, edge_index):
            if self.attention_type in ("GO", "DP"):
                raise ValueError(
                    f"attention_type={self.attention_type!r} needs a plain edge_index, and no explainer or hook"
                )
            return super().forward(x, edge_index, neg_edge_index, batch)
        operands, edges = self.operands(x, edge_index)
        if self.training:
            logits, self.att_y = self.sampled_logits(operands, edges, neg_edge_index, batch)
            self.att_x = logits[:, None]  # PyG keeps a column per head, and its loss averages them.
        return self.attend(operands, edges)

    # The methods below are the steps of `forward`. The SuperGAT method calls them, to keep no state on the layer.

    def operands(self, x: Any, edge_index: Any) -> tuple[Operands, Edges]:
        """What this form's score reads, and the prepared edges."""
        if self.att_l is None:
            (rows,) = drop_in.project(self, self.lin, x)
            operands = Operands(rows, target_rows=rows)
        else:
            rows, source_terms, target_terms = drop_in.project(self, self.lin, x, self.att_l, self.att_r)
            target_rows = None if self.attention_type == "GO" else rows
            operands = Operands(rows, source_terms, target_rows, target_terms)
        nodes = len(rows)
        return operands, prepared(edge_index, nodes, nodes, loops=nodes if self.add_self_loops else 0)

    def attend(self, operands: Operands, edges: Edges) -> Tensor:
        """The layer's output."""
        out, _ = attend(self, FORMS[self.attention_type].score, operands, edges, scale=self._scale)
        return out

    def edge_logits(self, operands: Operands, targets: np.ndarray, sources: np.ndarray) -> Tensor:
        """The log-odds that each pair is linked: the mean of the heads' logits."""
        if self.attention_type == "GO":
            from_targets = operands.target_terms.mean(1)[torch.as_tensor(targets)]
            return from_targets + operands.source_terms.mean(1)[torch.as_tensor(sources)]
        return pair_products(operands.source_rows.flatten(1), targets, sources) * (self._scale / self.heads)

    def sampled_logits(
        self, operands: Operands, edges: Edges, negatives: Tensor | None = None, batch: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The logits of a fresh draw of edges and non-edges, and 1 or 0 for which each is."""
        rng = np.random.default_rng(draw_seed())
        edge_count = self.edge_sample_ratio * len(edges.by_target.others)
        edge_targets, edge_sources = pairs.draw_edges(edges.by_target, int(edge_count), rng)
        if negatives is None:
            graphs = None if batch is None else batch.cpu().numpy()
            negative_count = int(self.neg_sample_ratio * edge_count)
            negative_targets, negative_sources = pairs.draw_non_edges(
                edges.by_target, edges.by_source, negative_count, rng, graphs
            )
        else:
            negative_sources, negative_targets = pairs_of(negatives)

        targets = np.concatenate([edge_targets, negative_targets])
        sources = np.concatenate([edge_sources, negative_sources])
        logits = self.edge_logits(operands, targets, sources)
        is_edge = torch.zeros_like(logits)
        is_edge[: len(edge_targets)] = 1
        return logits, is_edge

    def edge_loss(self, operands: Operands, edges: Edges) -> Tensor:
        """How badly the logits tell a fresh draw of edges from non-edges."""
        logits, is_edge = self.sampled_logits(operands, edges)
        return functional.binary_cross_entropy_with_logits(logits, is_edge)

    @property
    def _scale(self) -> float:
        return self.out_channels**-0.5 if self.attention_type == "SD" else 1.0
