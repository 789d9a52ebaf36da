from typing import Any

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

# For each form: the kernel's score, and the form of PyG's that has the same parameters.
FORMS = {"GO": ("gat", "MX"), "DP": ("dot", "SD"), "SD": ("dot", "SD"), "MX": ("mixed", "MX")}


class SuperGATConv(drop_in.Fused, pyg.SuperGATConv):
    """PyG's `SuperGATConv` (Kim and Oh, ICLR 2021) on the fused kernel, with the paper's GO and DP forms too.

    In training mode each call draws edges and non-edges, and `get_attention_loss()` says how well attention
    tells them apart.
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
        shape = in_channels, out_channels, heads, concat, negative_slope, dropout, add_self_loops, bias
        super().__init__(
            *shape, FORMS[attention_type][1], neg_sample_ratio, edge_sample_ratio, is_undirected, **keywords
        )
        self.attention_type = attention_type

    @torch.compiler.disable
    def forward(
        self, x: Any, edge_index: Any, neg_edge_index: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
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

    def operands(self, x: Any, edge_index: Any) -> tuple[Operands, Edges]:
        rows, *terms = drop_in.project(self, self.lin, x, *(() if self.att_l is None else (self.att_l, self.att_r)))
        source_terms, target_terms = terms or (None, None)
        edges = prepared(edge_index, len(rows), len(rows), len(rows) * self.add_self_loops)
        return Operands(rows, source_terms, None if self.attention_type == "GO" else rows, target_terms), edges

    def attend(self, operands: Operands, edges: Edges) -> Tensor:
        return attend(self, FORMS[self.attention_type][0], operands, edges, scale=self._scale)[0]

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
        rng, count = np.random.default_rng(draw_seed()), self.edge_sample_ratio * len(edges.by_target.others)
        linked = pairs.draw_edges(edges.by_target, int(count), rng)
        if negatives is None:
            graphs = None if batch is None else batch.cpu().numpy()
            apart = pairs.draw_non_edges(
                edges.by_target, edges.by_source, int(self.neg_sample_ratio * count), rng, graphs
            )
        else:
            apart = pairs_of(negatives)[1], pairs_of(negatives)[0]
        logits = self.edge_logits(operands, *map(np.concatenate, zip(linked, apart, strict=True)))
        truth = torch.zeros_like(logits)
        truth[: len(linked[0])] = 1
        return logits, truth

    def edge_loss(self, operands: Operands, edges: Edges) -> Tensor:
        return functional.binary_cross_entropy_with_logits(*self.sampled_logits(operands, edges))

    @property
    def _scale(self) -> float:
        return self.out_channels**-0.5 if self.attention_type == "SD" else 1.0
