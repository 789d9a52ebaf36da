"""Stacks of message-passing layers for whole graphs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphken.nn.networks.backbones import Convolution
from graphken.nn.networks.batch import Batch
from graphken.nn.ops.linear import Linear

CLASSIFIER_DROPOUT = 0.5  # in a head that gives class logits; a projection head has none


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
        self.kind = kind
        self.width = width * depth
        input_widths = [inputs] + [width] * (depth - 1)
        self.layers = nn.ModuleList(self._new_layer(input_width, width) for input_width in input_widths)
        self.norms = nn.ModuleList(Norm(width) for _ in range(depth))

    def _new_layer(self, inputs: int, width: int) -> nn.Module:
        if self.kind == "gin":
            return two_layers(inputs, width)
        return Convolution(inputs, width, root_weight=self.kind == "sage")

    def forward(self, batch: Batch, edge_weights: Tensor | None = None) -> Tensor:
        """Only GIN takes `edge_weights`."""
        x = batch.x
        outputs = []
        for layer, norm in zip(self.layers, self.norms, strict=True):
            if self.kind == "gin":
                x = layer(x + batch.neighbour_sum(x, edge_weights))
            elif self.kind == "gcn":
                x = layer(x, batch.convolution)
            else:
                x = layer(x, batch.neighbour_mean)
            x = norm(x.relu())
            outputs.append(x)
        return torch.cat(outputs, 1)


class EmbeddingGIN(nn.Module):
    """A GIN summed over nodes, with a two-layer head: a projection for contrastive training, or class logits."""

    def __init__(self, inputs: int, width: int = 32, depth: int = 3, classes: int | None = None) -> None:
        super().__init__()
        self.stack = Stack("gin", inputs, width, depth)
        self.projects = classes is None
        dropout = 0.0 if self.projects else CLASSIFIER_DROPOUT
        self.head = two_layers(self.stack.width, self.stack.width, classes, dropout)

    def embed(self, batch: Batch, edge_weights: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The nodes' and the graphs' embeddings."""
        nodes = self.stack(batch, edge_weights)
        graphs = batch.sums(nodes)
        if self.projects:
            graphs = self.head(graphs)
        return nodes, graphs

    def forward(self, batch: Batch) -> Tensor:
        return self.head(batch.sums(self.stack(batch)))
