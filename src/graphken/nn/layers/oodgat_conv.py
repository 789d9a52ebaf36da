import torch
from torch import Tensor, nn

from graphken.kernels.edge_scores import Operands
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges, prepared
from graphken.nn.ops.projection import project
from graphken.nn.ops.sparse import Features


class OODGATConv(nn.Module):
    """The attention layer of OODGAT (Song and Wang, KDD 2022).

    With z = x W, each head gives a node the raw score s = a . z. Node i then attends to its neighbours and
    itself by the softmax of 1 - |sigmoid(s_i) - sigmoid(s_j)|, so nodes with unlike scores mix less.

    >>> layer = OODGATConv(8, 5, heads=2)
    >>> out, s = layer(torch.randn(3, 8), torch.tensor([[0, 1], [1, 2]]), return_scores=True)
    >>> tuple(out.shape), tuple(s.shape)
    ((3, 10), (3, 2))
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        heads: int = 4,
        dropout: float = 0.6,
        concat: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if not 0 <= dropout <= 1:
            raise ValueError(f"dropout must be between 0 and 1, not {dropout}")
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.dropout, self.concat = dropout, concat
        self.weight = nn.Parameter(torch.empty(in_channels, heads * out_channels))
        self.att = nn.Parameter(torch.empty(heads, out_channels))
        self.bias = nn.Parameter(torch.empty(heads * out_channels if concat else out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.xavier_uniform_(self.weight)
        nn.init.xavier_uniform_(self.att)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(
        self, x: Features, edge_index: Tensor | Edges, return_scores: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        # As a decorator, `disable` would import the compiler, which takes a second.
        run = torch.compiler.disable(self._run) if torch.compiler.is_compiling() else self._run
        out, scores = run(x, edge_index)
        return (out, scores) if return_scores else out

    def _run(self, x: Features, edge_index: Tensor | Edges) -> tuple[Tensor, Tensor]:
        rows, scores = project(x, self.weight, None, self.heads, self.att)
        terms = scores.sigmoid()
        edges = prepared(edge_index, len(rows), len(rows), loops=len(rows))
        out, _ = attend(self, "oodgat", Operands(rows, source_terms=terms, target_terms=terms), edges)
        return out, scores

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, heads={self.heads}"
