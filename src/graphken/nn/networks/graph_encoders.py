"""Stacks of message-passing layers for whole graphs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphken.nn.networks.backbones import Convolution
from graphken.nn.networks.batch import Batch
from graphken.nn.ops.linear import Linear


class Norm(nn.BatchNorm1d):
    """A batch may hold a single node, or none, and then has no statistics of its own."""

    def forward(self, x: Tensor) -> Tensor:
        if len(x) > 1:
            return super().forward(x)
        return functional.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)


def two_layers(inputs: int, width: int, outputs: int | None = None, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(Linear(inputs, width), nn.ReLU(), nn.Dropout(dropout), Linear(width, outputs or width))


class Stack(nn.Module):
    """GIN, GCN or GraphSAGE layers, each followed by ReLU and batch normalisation. Gives all layers side by side."""

    def __init__(self, kind: str, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.kind, self.width = kind, width * depth
        self.layers = nn.ModuleList(
            two_layers(size, width) if kind == "gin" else Convolution(size, width, own_weight=kind == "sage")
            for size in [inputs] + [width] * (depth - 1)
        )
        self.norms = nn.ModuleList(Norm(width) for _ in range(depth))

    def forward(self, batch: Batch, edge_weights: Tensor | None = None) -> Tensor:
        """Only GIN takes `edge_weights`."""
        x, outputs = batch.x, []
        for layer, norm in zip(self.layers, self.norms, strict=True):
            if self.kind == "gin":
                x = layer(x + batch.neighbour_sum(x, edge_weights))
            else:
                x = layer(x, batch.convolution if self.kind == "gcn" else batch.neighbour_mean)
            outputs.append(x := norm(x.relu()))
        return torch.cat(outputs, 1)


class EmbeddingGIN(nn.Module):
    """A GIN summed over nodes, with a two-layer head: a projection for contrastive training, or class logits."""

    def __init__(self, inputs: int, width: int = 32, depth: int = 3, classes: int | None = None) -> None:
        super().__init__()
        self.stack, self.projects = Stack("gin", inputs, width, depth), classes is None
        self.head = two_layers(self.stack.width, self.stack.width, classes, 0.0 if self.projects else 0.5)

    def embed(self, batch: Batch, edge_weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The nodes' and the graphs' embeddings."""
        nodes = self.stack(batch, edge_weights)
        return nodes, self.head(batch.sums(nodes)) if self.projects else batch.sums(nodes)

    def forward(self, batch: Batch) -> Tensor:
        return self.head(batch.sums(self.stack(batch)))
