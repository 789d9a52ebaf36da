"""The numbers on graphs' nodes.

Those that are really categories are hashed. The others are summed as Fourier features, so that graphs with nearby
nodes and edges get nearby rows.
"""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy import sparse

from graphken.arrays import Mask
from graphken.core.packed import PackedGraphs
from graphken.features.fourier import FourierFeatures
from graphken.features.graphs.shapes import neighbour_means
from graphken.features.graphs.subtrees import discrete_columns, row_hashes
from graphken.features.scaling import RobustScaler

FOURIER_FEATURES = 256
ROWS_AT_ONCE = 2**15
HALVED = np.float32(0.5**0.5)  # Two rows side by side are then as long as one.

Part = Literal["nodes", "neighbourhoods", "edges", "steps"]
"""What a row describes. A step is an edge given by its middle and its direction."""


@dataclass(frozen=True, eq=False)
class Attributes:
    discrete: Mask  # the attributes that are really categories
    scaler: RobustScaler | None  # of the others, if there are any

    @classmethod
    def fit(cls, graphs: PackedGraphs) -> Self:
        discrete = discrete_columns(graphs)
        continuous = graphs.attributes[:, ~discrete]
        return cls(discrete, RobustScaler.fit(continuous) if continuous.size else None)

    @property
    def width(self) -> int:
        """The number of columns that `continuous` gives."""
        return 0 if self.scaler is None else len(self.scaler.mean)

    def node_hashes(self, graphs: PackedGraphs) -> np.ndarray:
        """Equal for nodes with the same kinds and discrete attributes."""
        return row_hashes(graphs.kinds, graphs.attributes[:, self.discrete])

    def continuous(self, graphs: PackedGraphs) -> np.ndarray:
        """The other attributes, scaled so that a row is about 1 long. It has no columns if there are none."""
        if self.scaler is None:
            return graphs.attributes[:, :0]
        return self.scaler.transform(graphs.attributes[:, ~self.discrete])


@dataclass(frozen=True, eq=False)
class FourierSums:
    """A kernel mean embedding of each graph's nodes or edges, before it is divided by their number."""

    part: Part
    sharpness: float  # The higher, the nearer two parts must be to count as alike.
    fourier: FourierFeatures

    @classmethod
    def draw(cls, attributes: Attributes, part: Part, sharpness: float) -> Self:
        columns = attributes.width if part == "nodes" else 2 * attributes.width
        return cls(part, sharpness, FourierFeatures.draw(columns, FOURIER_FEATURES))

    def transform(self, graphs: PackedGraphs, continuous: np.ndarray) -> np.ndarray:
        """A row per graph. `continuous` comes from `Attributes.continuous`."""
        values, owners = self._rows(graphs, continuous)
        sums = np.zeros((len(graphs), self.fourier.count), np.float32)
        for start in range(0, len(values), ROWS_AT_ONCE):
            block = slice(start, start + ROWS_AT_ONCE)
            features = self.fourier.transform(self.sharpness * values[block])
            first, last = owners[block][[0, -1]]
            ones = np.ones(len(features), np.float32)
            membership = sparse.csr_array((ones, (owners[block] - first, np.arange(len(features)))))
            sums[first : last + 1] += membership @ features
        return sums

    def _rows(self, graphs: PackedGraphs, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A row for each node or edge, and the graph that it belongs to."""
        if self.part == "nodes":
            return values, graphs.owners
        if self.part == "neighbourhoods":
            return np.hstack([values, neighbour_means(graphs, values)]) * HALVED, graphs.owners
        here = values.repeat(graphs.degrees, axis=0)
        there = values[graphs.adjacency.indices]
        pair = [here, there] if self.part == "edges" else [here + there, here - there]
        return np.hstack(pair) * HALVED, graphs.owners.repeat(graphs.degrees)
