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

    Parameters
    ----------
    in_channels : int
        The width of the input.
    out_channels : int
        The width of each head's output.
    heads : int, default=4
        The number of attention heads.
    dropout : float, default=0.6
        The share of the attention weights that training drops.
    concat : bool, default=True
        Put the heads side by side. Otherwise they are averaged.
    bias : bool, default=True
        Learn a bias for the output.

    Examples
    --------
    >>> import torch
    >>> import graphken as gk
    >>> layer = gk.nn.OODGATConv(8, 4, heads=2)
    >>> layer(torch.ones(3, 8), torch.tensor([[0, 1], [1, 2]])).shape
    torch.Size([3, 8])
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
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.heads = heads
        self.dropout = dropout
        self.concat = concat
        output_width = heads * out_channels if concat else out_channels
        self.weight = nn.Parameter(torch.empty(in_channels, heads * out_channels))
        self.att = nn.Parameter(torch.empty(heads, out_channels))
        self.bias = nn.Parameter(torch.empty(output_width)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw new starting weights, and set the bias to zero.

        Examples
        --------
        >>> import torch
        >>> import graphken as gk
        >>> layer = gk.nn.OODGATConv(8, 2, heads=1)
        >>> layer.reset_parameters()
        >>> layer.bias.tolist()
        [0.0, 0.0]
        """
        nn.init.xavier_uniform_(self.weight)
        nn.init.xavier_uniform_(self.att)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def forward(
        self, x: Features, edge_index: Tensor | Edges, return_scores: bool = False
    ) -> Tensor | tuple[Tensor, Tensor]:
        """Give each node the attention-weighted sum of its own and its neighbours' mapped features.

        Parameters
        ----------
        x : Tensor
            A row of features for each node.
        edge_index : Tensor
            A row of sources and a row of targets. Each node gets exactly one self-loop.
        return_scores : bool, default=False
            Also return the raw scores, one per node and head.

        Returns
        -------
        Tensor or (Tensor, Tensor)
            A row for each node, paired with the scores if those were asked for.

        Examples
        --------
        >>> import torch
        >>> import graphken as gk
        >>> layer = gk.nn.OODGATConv(8, 4, heads=2)
        >>> out, scores = layer(torch.ones(3, 8), torch.tensor([[0, 1], [1, 2]]), return_scores=True)
        >>> scores.shape
        torch.Size([3, 2])
        """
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
