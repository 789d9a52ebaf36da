"""Two-layer classifiers, as the OODGAT paper sets them up. Each returns logits and its hidden layer."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import graphken.nn
from graphken.nn.ops.dropout import dropout
from graphken.nn.ops.elu import elu_
from graphken.nn.ops.sparse import Features, SparseMatrix


def glorot(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)

    def forward(self, x: Features, _: None) -> Tensor:
        return x @ self.weight


class Convolution(nn.Module):
    """propagation @ x @ W + b, as in GCN; with `own_weight` also x @ W_own, as in GraphSAGE."""

    def __init__(self, inputs: int, outputs: int, own_weight: bool = False) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.cat([glorot(inputs, outputs) for _ in range(1 + own_weight)], 1))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Features, propagation: SparseMatrix) -> Tensor:
        passed, *own = (x @ self.weight).split(len(self.bias), 1)
        return sum(own, propagation @ passed + self.bias)


class TwoLayers(nn.Module):
    def __init__(
        self, first: nn.Module, second: nn.Module, activation: Callable[[Tensor], Tensor], rate: float, drop_input: bool
    ) -> None:
        super().__init__()
        self.first, self.second, self.activation = first, second, activation
        self.rate, self.drop_input = rate, drop_input

    def forward(self, x: Features, graph: Any) -> tuple[Tensor, Tensor]:
        hidden = self.activation(self.first(dropout(x, self.rate, self.training and self.drop_input), graph))
        return self.second(dropout(hidden, self.rate, self.training), graph), hidden


def backbone(
    name: str, inputs: int, classes: int, width: int, heads: int, rate: float, attention_dropout: float
) -> TwoLayers:
    if name == "mlp":
        return TwoLayers(Dense(inputs, width), Dense(width, classes), functional.relu, rate, drop_input=True)
    if name in ("gcn", "sage"):
        first, second = Convolution(inputs, width, name == "sage"), Convolution(width, classes, name == "sage")
        return TwoLayers(first, second, functional.relu, rate, drop_input=False)
    layers: dict[str, tuple[str, dict[str, Any]]] = {
        "gat": ("GATConv", {}),
        "gatv2": ("GATv2Conv", {"share_weights": True}),
        "supergat": ("SuperGATConv", {"edge_sample_ratio": 1e-9}),  # Its loss on edges is not used here.
        "oodgat": ("OODGATConv", {}),
    }
    layer, extra = getattr(graphken.nn, layers[name][0]), layers[name][1]
    return TwoLayers(
        layer(inputs, width, heads, dropout=attention_dropout, **extra),
        layer(heads * width, classes, heads, concat=False, dropout=attention_dropout, **extra),
        elu_,
        rate,
        drop_input=True,
    )
