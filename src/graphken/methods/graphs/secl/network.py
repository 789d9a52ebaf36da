"""SECL's two encoders: attention over the graph, and sums up its coding tree."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphken.core.packed import bounds
from graphken.features.graphs.shapes import largest
from graphken.kernels.edge_scores import Operands
from graphken.nn.networks.backbones import glorot
from graphken.nn.networks.batch import Batch, sum_by
from graphken.nn.networks.graph_encoders import Norm, two_layers
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.elu import elu_
from graphken.nn.ops.linear import Linear
from graphken.nn.ops.projection import project

HEADS = 4


class Encoded(NamedTuple):
    logits: Tensor
    vectors: Tensor  # the two encoders', side by side
    joint: Tensor  # This and the two views have unit length.
    graph_view: Tensor
    tree_view: Tensor | None


class GAT(nn.Module):
    """`GATConv` on the same kernel, without the two seconds that PyG takes to import."""

    concat, dropout, negative_slope = True, 0.0, 0.2

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.weight, self.bias = glorot(inputs, width), nn.Parameter(torch.zeros(width))
        self.source, self.target = glorot(HEADS, width // HEADS), glorot(HEADS, width // HEADS)

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        rows, source_terms, target_terms = project(x, self.weight, None, HEADS, self.source, self.target)
        return attend(self, "gat", Operands(rows, source_terms, None, target_terms), edges)[0]


class GraphEncoder(nn.Module):
    """GAT layers, then attention pooling over the share of each graph's nodes that it rates highest."""

    def __init__(self, inputs: int, width: int, depth: int, kept: float) -> None:
        super().__init__()
        sizes = [inputs] + [width] * (depth - 1)
        self.layers, self.kept = nn.ModuleList(GAT(size, width) for size in sizes), kept
        self.rating = nn.Sequential(Linear(width, width // 2), nn.Tanh(), Linear(width // 2, 1, bias=False))
        self.first, self.norm = Linear(inputs, width), Norm(width)

    def forward(self, batch: Batch) -> Tensor:
        x, graphs = batch.x, batch.graphs
        for place, layer in enumerate(self.layers):  # Without a way round them, means blur a small graph to one point.
            x = elu_(layer(x, batch.edges) + (x if place else self.first(x)))
        ratings = self.rating(x).clamp(-30, 30)
        values = ratings.numpy(force=True)[:, 0]
        # Cut by value, so that nodes which tie are all kept and their order does not matter.
        last_kept = graphs.starts[:-1] + np.ceil(self.kept * graphs.sizes).astype(int) - 1
        lowest = values[np.lexsort((-values, graphs.owners))[last_kept[graphs.owners]]]
        weights = ratings.exp() * torch.as_tensor(values >= lowest - 1e-5)[:, None]
        return self.norm(batch.sums(weights * x) / batch.sums(weights).clamp(min=1e-20))


class TreeEncoder(nn.Module):
    """Each level is a small network on the sums of its children. The levels' totals together describe the graph."""

    def __init__(self, inputs: int, width: int, height: int, outputs: int) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            nn.Sequential(Linear(size, width), Norm(width), nn.ReLU(), Linear(width, width), Norm(width), nn.ReLU())
            for size in [inputs] + [width] * (height - 1)
        )
        self.readout = nn.Sequential(Norm(height * width), Linear(height * width, outputs))

    def forward(self, batch: Batch, groups: np.ndarray) -> Tensor:
        graphs, x, totals = batch.graphs, batch.x, []
        below = np.arange(len(x))  # each leaf's ancestor on the level below
        for level, own in zip(self.levels, [*groups.T[::-1], np.zeros_like(below)], strict=True):
            counts = largest(own + 1, graphs.starts)
            above, parents = own + bounds(counts)[graphs.owners], np.empty(len(x), np.int64)
            parents[below] = above
            x, below = level(sum_by(torch.as_tensor(parents), x, counts.sum())), above
            totals.append(sum_by(torch.arange(len(batch)).repeat_interleave(torch.as_tensor(counts)), x, len(batch)))
        return self.readout(torch.cat(totals, 1))


class Network(nn.Module):
    def __init__(self, graph: GraphEncoder, tree: TreeEncoder | None, width: int, classes: int) -> None:
        super().__init__()
        self.graph, self.tree, both = graph, tree, width if tree is None else 2 * width
        self.classifier, self.joint = Linear(both, classes), two_layers(both, width)
        self.graph_view, self.tree_view = two_layers(width, width), two_layers(width, width)

    def forward(self, batch: Batch, groups: np.ndarray) -> Encoded:
        both = graph = self.graph(batch)
        tree_view = None
        if self.tree is not None:
            tree = self.tree(batch, groups)
            both, tree_view = torch.cat([graph, tree], 1), functional.normalize(self.tree_view(tree))
        joint, graph_view = functional.normalize(self.joint(both)), functional.normalize(self.graph_view(graph))
        return Encoded(self.classifier(both), both, joint, graph_view, tree_view)
