"""What the methods that train a network on batches of graphs share."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from graphken.data.node_inputs import learn_inputs, node_inputs
from graphken.data.packed import PackedGraphs
from graphken.method import State
from graphken.nn.batch import Batch, runs


@dataclass(eq=False)
class Batches:
    """Node inputs are made batch by batch, since they are several times the size of the graphs."""

    graphs: PackedGraphs
    learned: State

    @classmethod
    def of(cls, graphs: PackedGraphs, learned: State | None) -> "Batches":
        return cls(graphs, learned or learn_inputs(graphs))

    @property
    def width(self) -> int:
        return self.take(np.arange(0)).x.shape[1]

    def take(self, rows: np.ndarray) -> Batch:
        graphs = self.graphs.take(rows)
        return Batch(graphs, torch.from_numpy(node_inputs(graphs, self.learned)))

    def outputs(self, function: Callable[[np.ndarray], tuple[Tensor, ...]], rows: np.ndarray) -> list[np.ndarray]:
        """What `function` gives for the rows, run by run."""
        with torch.no_grad():
            parts = [function(run) for run in runs(self.graphs.sizes, rows)]
        return [torch.cat(column).numpy() for column in zip(*parts, strict=True)]


def balanced_draw(classes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Places of labels, with every class as likely as any other."""
    chances = 1 / np.bincount(classes)[classes]
    return rng.choice(len(classes), min(count, len(classes)), replace=False, p=chances / chances.sum())
