"""Batches of whole graphs in the forms that networks take, each made when first needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphken.core import operators
from graphken.core.method import TrainingLabels
from graphken.core.packed import PackedGraphs, runs
from graphken.features.graphs.node_inputs import NodeInputs
from graphken.kernels.rows import rows_of_matrix
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.sparse import SparseMatrix
from graphken.runtime import devices, threads

NODES_AT_ONCE = 2**14  # in one pass without gradients
SMALLEST_BATCH = 8  # graphs, however large they are


@dataclass(frozen=True, eq=False)
class Batch:
    graphs: PackedGraphs
    x: Tensor  # a row per node

    def __len__(self) -> int:
        return len(self.graphs)

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(self.graphs.take(rows), self.x[self.graphs.nodes_of(rows)])

    @cached_property
    def owners(self) -> Tensor:
        """Each node's graph."""
        return torch.as_tensor(self.graphs.owners).long()

    @cached_property
    def sizes(self) -> Tensor:
        """A column, at least 1."""
        return torch.as_tensor(self.graphs.sizes.clip(1)).float()[:, None]

    @cached_property
    def ends(self) -> Tensor:
        """Sources and targets, as in PyG's edge_index."""
        targets = np.repeat(np.arange(len(self.x)), self.graphs.degrees)
        return torch.as_tensor(np.array([self.graphs.adjacency.indices, targets]))

    @cached_property
    def links(self) -> SparseMatrix:
        rows = rows_of_matrix(self.graphs.links)
        return SparseMatrix(rows, rows)

    @cached_property
    def edges(self) -> Edges:
        return Edges.with_loops(self.graphs.links)

    @cached_property
    def convolution(self) -> SparseMatrix:
        rows = rows_of_matrix(operators.symmetrically_normalised(operators.with_loops(self.graphs.links)))
        return SparseMatrix(rows, rows)

    @cached_property
    def neighbour_mean(self) -> SparseMatrix:
        return SparseMatrix.of(operators.row_normalised(self.graphs.links))

    def neighbour_sum(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """`weights` follows `ends`."""
        if weights is None:
            return self.links @ values
        sources, targets = self.ends
        return sum_by(targets, values.index_select(0, sources) * weights[:, None], len(values))

    def sums(self, values: Tensor) -> Tensor:
        """The rows of each graph's nodes, added up."""
        return sum_by(self.owners, values, len(self))


@dataclass(eq=False)
class Batches:
    """Node inputs are made batch by batch, since they are several times the size of the graphs."""

    graphs: PackedGraphs
    learned: NodeInputs

    @classmethod
    def of(cls, graphs: PackedGraphs, learned: NodeInputs | None) -> Self:
        return cls(graphs, NodeInputs.fit(graphs) if learned is None else learned)

    def __len__(self) -> int:
        return len(self.graphs)

    @property
    def width(self) -> int:
        return self.take(np.arange(0)).x.shape[1]

    def take(self, rows: np.ndarray) -> Batch:
        graphs = self.graphs.take(rows)
        return Batch(graphs, torch.as_tensor(self.learned.transform(graphs)))

    def outputs(self, function: Callable[[np.ndarray], tuple[Tensor, ...]], rows: np.ndarray) -> list[np.ndarray]:
        """What `function` gives for the rows, run by run."""
        cuts = runs(self.graphs.sizes, rows, NODES_AT_ONCE)
        parts = threads.in_threads(torch.no_grad()(function), cuts, worthwhile=devices.name() == "cpu")
        return [torch.cat(column).numpy(force=True) for column in zip(*parts, strict=True)]


def balanced_draw(classes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Places of labels, with every class as likely as any other."""
    weights = 1 / np.bincount(classes)[classes]
    return rng.choice(len(classes), min(count, len(classes)), replace=False, p=weights / weights.sum())


def balanced_loss(
    logits_of: Callable[[np.ndarray], Tensor], labels: TrainingLabels, count: int, rng: np.random.Generator
) -> Tensor:
    """The cross-entropy on one such draw. `logits_of` takes rows."""
    drawn = balanced_draw(labels.classes, count, rng)
    return functional.cross_entropy(logits_of(labels.rows[drawn]), torch.as_tensor(labels.classes[drawn]))


def sum_by(groups: Tensor, values: Tensor, count: int) -> Tensor:
    return values.new_zeros(count, *values.shape[1:]).index_add_(0, groups, values)


def batch_size(sizes: np.ndarray, graphs: int, nodes: int) -> int:
    """That many graphs, or fewer where they would hold more than that many nodes."""
    graphs_that_fit = nodes / max(sizes.mean(), 1)
    return int(np.clip(graphs_that_fit, min(SMALLEST_BATCH, graphs), graphs))
