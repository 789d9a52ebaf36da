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

# Each layer's class and its options. Classes go by name, so that PyG is imported only for those that need it.
ATTENTION_LAYERS: dict[str, tuple[str, dict[str, Any]]] = {
    "gat": ("GATConv", {}),
    "gatv2": ("GATv2Conv", {"share_weights": True}),
    "supergat": ("SuperGATConv", {"edge_sample_ratio": 1e-9}),  # Its loss on edges is not used here.
    "oodgat": ("OODGATConv", {}),
}


def glorot(inputs: int, outputs: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(inputs, outputs)))


class Dense(nn.Module):
    """x @ W. It takes a graph like the other layers, and ignores it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, outputs)

    def forward(self, x: Features, _: None) -> Tensor:
        return x @ self.weight


class Convolution(nn.Module):
    """propagation @ x @ W + b, as in GCN; with `root_weight` also x @ W_root, as in GraphSAGE."""

    def __init__(self, inputs: int, outputs: int, root_weight: bool = False) -> None:
        super().__init__()
        self.root_weight = root_weight
        matrices: list[Tensor] = [glorot(inputs, outputs)]
        if root_weight:
            matrices.append(glorot(inputs, outputs))
        self.weight = nn.Parameter(torch.cat(matrices, 1))  # side by side, so that one product serves both
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Features, propagation: SparseMatrix) -> Tensor:
        mapped = x @ self.weight
        if not self.root_weight:
            return propagation @ mapped + self.bias
        messages, roots = mapped.split(len(self.bias), 1)
        return propagation @ messages + self.bias + roots


class TwoLayers(nn.Module):
    """Dropout at `rate` comes before the second layer, and with `drop_input` before the first too."""

    def __init__(
        self, first: nn.Module, second: nn.Module, activation: Callable[[Tensor], Tensor], rate: float, drop_input: bool
    ) -> None:
        super().__init__()
        self.first = first
        self.second = second
        self.activation = activation
        self.rate = rate
        self.drop_input = drop_input

    def forward(self, x: Features, graph: Any) -> tuple[Tensor, Tensor]:
        if self.drop_input:
            x = dropout(x, self.rate, self.training)
        hidden = self.activation(self.first(x, graph))
        logits = self.second(dropout(hidden, self.rate, self.training), graph)
        return logits, hidden


def backbone(
    name: str, inputs: int, classes: int, width: int, heads: int, rate: float, attention_dropout: float
) -> TwoLayers:
    """`name` is mlp, gcn, sage or a key of ATTENTION_LAYERS. Only those last use `heads` and `attention_dropout`."""
    if name == "mlp":
        return TwoLayers(Dense(inputs, width), Dense(width, classes), functional.relu, rate, drop_input=True)
    if name in ("gcn", "sage"):
        first = Convolution(inputs, width, root_weight=name == "sage")
        second = Convolution(width, classes, root_weight=name == "sage")
        return TwoLayers(first, second, functional.relu, rate, drop_input=False)
    class_name, options = ATTENTION_LAYERS[name]
    layer = getattr(graphken.nn, class_name)
    return TwoLayers(
        layer(inputs, width, heads, dropout=attention_dropout, **options),
        layer(heads * width, classes, heads, concat=False, dropout=attention_dropout, **options),
        elu_,
        rate,
        drop_input=True,
    )
