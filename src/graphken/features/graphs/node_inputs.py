"""The nodes of many graphs as rows of numbers, for a network."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from graphken.arrays import Integers
from graphken.core.packed import PackedGraphs
from graphken.features.scaling import RobustScaler

MOST_LEVELS = 100  # of a category; the rarer ones have no column
TOP_DEGREE = 10  # Higher degrees share its column.


@dataclass(frozen=True, eq=False)
class NodeInputs:
    """Kinds and degree one-hot, the log of the number of edges of each kind, and scaled attributes."""

    node_levels: list[Integers]  # for each column of kinds
    edge_levels: Integers
    top_degree: int
    scaler: RobustScaler | None  # None if there are no attributes

    @classmethod
    def fit(cls, graphs: PackedGraphs) -> Self:
        return cls(
            node_levels=[commonest(column, MOST_LEVELS) for column in graphs.kinds.T],
            edge_levels=commonest(graphs.adjacency.data, MOST_LEVELS),
            top_degree=TOP_DEGREE,
            scaler=RobustScaler.fit(graphs.attributes) if graphs.attributes.size else None,
        )

    def transform(self, graphs: PackedGraphs) -> np.ndarray:
        parts = [column[:, None] == levels for column, levels in zip(graphs.kinds.T, self.node_levels, strict=True)]
        parts.append(np.minimum(graphs.degrees, self.top_degree)[:, None] == np.arange(self.top_degree + 1))
        parts.append(np.log1p(self._edge_counts(graphs)))
        if self.scaler is not None:
            scaled = self.scaler.transform(graphs.attributes)
            parts.append(scaled * scaled.shape[1] ** 0.5)  # Each column is about 1 in size, like the one-hot ones.
        return np.hstack(parts, dtype=np.float32)

    def _edge_counts(self, graphs: PackedGraphs) -> np.ndarray:
        edges = graphs.adjacency
        incidence = sparse.csr_array(
            (graphs.links.data, np.arange(edges.nnz), edges.indptr), (edges.shape[0], edges.nnz)
        )
        return incidence @ (edges.data[:, None] == self.edge_levels)


def commonest(values: np.ndarray, most: int) -> np.ndarray:
    levels, counts = np.unique(values, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:most]]
