"""SECL's two encoders: attention over the graph, and sums up its coding tree."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphken.core.packed import PackedGraphs, bounds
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
LARGEST_RATING = 30  # Its exponential is far within float32.
TIE = 1e-5  # Ratings this close differ only by rounding.


class Encoded(NamedTuple):
    logits: Tensor
    vectors: Tensor  # the two encoders', side by side
    joint: Tensor  # This and the two views have unit length.
    graph_view: Tensor
    tree_view: Tensor | None


class GAT(nn.Module):
    """`GATConv` on the same kernel, without the two seconds that PyG takes to import."""

    # What `attend` reads of a layer.
    concat = True
    dropout = 0.0
    negative_slope = 0.2

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.weight = glorot(inputs, width)
        self.bias = nn.Parameter(torch.zeros(width))
        self.source = glorot(HEADS, width // HEADS)
        self.target = glorot(HEADS, width // HEADS)

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        rows, source_terms, target_terms = project(x, self.weight, None, HEADS, self.source, self.target)
        return attend(self, "gat", Operands(rows, source_terms, None, target_terms), edges)[0]


class GraphEncoder(nn.Module):
    """GAT layers, then attention pooling over the share of each graph's nodes that it rates highest."""

    def __init__(self, inputs: int, width: int, depth: int, kept: float) -> None:
        super().__init__()
        sizes = [inputs] + [width] * (depth - 1)
        self.kept = kept
        self.layers = nn.ModuleList(GAT(size, width) for size in sizes)
        self.rating = nn.Sequential(Linear(width, width // 2), nn.Tanh(), Linear(width // 2, 1, bias=False))
        self.first = Linear(inputs, width)  # the way round the first layer
        self.norm = Norm(width)

    def forward(self, batch: Batch) -> Tensor:
        x = batch.x
        for depth, layer in enumerate(self.layers):
            attended = layer(x, batch.edges)
            residual = self.first(x) if depth == 0 else x  # Without it, means blur a small graph to one point.
            x = elu_(attended + residual)
        ratings = self.rating(x).clamp(-LARGEST_RATING, LARGEST_RATING)
        is_kept = _among_highest(ratings.numpy(force=True)[:, 0], batch.graphs, self.kept)
        weights = ratings.exp() * torch.as_tensor(is_kept)[:, None]
        return self.norm(batch.sums(weights * x) / batch.sums(weights).clamp(min=1e-20))


def _among_highest(ratings: np.ndarray, graphs: PackedGraphs, share: float) -> np.ndarray:
    """The cut is by value, so that nodes which tie are all kept and their order does not matter."""
    highest_first = np.lexsort((-ratings, graphs.owners))
    last_kept = graphs.starts[:-1] + np.ceil(share * graphs.sizes).astype(int) - 1
    lowest_kept = ratings[highest_first[last_kept[graphs.owners]]]
    return ratings >= lowest_kept - TIE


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
        graphs = batch.graphs
        x = batch.x
        ancestors_below = np.arange(len(x))  # each leaf's, numbered across the batch
        roots = np.zeros_like(ancestors_below)
        finest_first = [*groups.T[::-1], roots]
        totals = []
        for level, leaf_groups in zip(self.levels, finest_first, strict=True):
            group_counts = largest(leaf_groups + 1, graphs.starts)
            ancestors = leaf_groups + bounds(group_counts)[graphs.owners]
            parents = np.empty(len(x), np.int64)
            parents[ancestors_below] = ancestors
            x = level(sum_by(torch.as_tensor(parents), x, group_counts.sum()))
            owners = torch.arange(len(batch)).repeat_interleave(torch.as_tensor(group_counts))
            totals.append(sum_by(owners, x, len(batch)))
            ancestors_below = ancestors
        return self.readout(torch.cat(totals, 1))


class Network(nn.Module):
    def __init__(self, graph: GraphEncoder, tree: TreeEncoder | None, width: int, classes: int) -> None:
        super().__init__()
        joint_width = width if tree is None else 2 * width
        self.graph = graph
        self.tree = tree
        self.classifier = Linear(joint_width, classes)
        self.joint = two_layers(joint_width, width)
        self.graph_view = two_layers(width, width)
        self.tree_view = two_layers(width, width)

    def forward(self, batch: Batch, groups: np.ndarray) -> Encoded:
        graph_vectors = self.graph(batch)
        vectors = graph_vectors
        tree_view = None
        if self.tree is not None:
            tree_vectors = self.tree(batch, groups)
            vectors = torch.cat([graph_vectors, tree_vectors], 1)
            tree_view = functional.normalize(self.tree_view(tree_vectors))
        joint = functional.normalize(self.joint(vectors))
        graph_view = functional.normalize(self.graph_view(graph_vectors))
        return Encoded(self.classifier(vectors), vectors, joint, graph_view, tree_view)
