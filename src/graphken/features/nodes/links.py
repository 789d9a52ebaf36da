"""For a graph with few features: a node is described by itself and its neighbours, as a text is by its words."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from graphken.core.cells import positions
from graphken.core.graph import Graph
from graphken.features.scaling import TfIdf
from graphken.persistence.codec import StateError


@dataclass(frozen=True, eq=False)
class BagOfLinks:
    ids: list[str]  # a column for each node of the graph at fitting
    tf_idf: TfIdf

    def __post_init__(self) -> None:
        if len(self.ids) != len(self.tf_idf.idf):
            raise StateError("the links' weights do not fit their ids")

    @classmethod
    def fit_transform(cls, graph: Graph, adjacency: sparse.csr_array) -> tuple[Self, sparse.csr_array]:
        keys = _keys(graph)
        counts = _counts(keys, keys, adjacency)
        tf_idf = TfIdf.fit(counts)
        return cls(keys.to_pylist(), tf_idf), tf_idf.transform(counts)

    def transform(self, graph: Graph, adjacency: sparse.csr_array) -> sparse.csr_array:
        return self.tf_idf.transform(_counts(_keys(graph), pa.array(self.ids, pa.large_string()), adjacency))


def _keys(graph: Graph) -> pa.Array:
    """In a typed graph two types may use the same id, so the type goes in front."""
    if not graph.typed:
        return graph.keys
    prefixed = [pc.utf8_replace_slice(nodes.keys, 0, 0, f"{name}/") for name, nodes in graph.node_sets.items()]
    return pa.concat_arrays(prefixed)


def _counts(keys: pa.Array, column_keys: pa.Array, adjacency: sparse.csr_array) -> sparse.csr_array:
    columns = positions(keys, column_keys)
    rows = np.flatnonzero(columns >= 0)
    itself = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns[rows])), (len(keys), len(column_keys)))
    return (adjacency + adjacency.T > 0) @ itself + itself
