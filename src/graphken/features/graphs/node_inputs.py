"""The nodes of many graphs as rows of numbers, for a network."""

from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.packed import PackedGraphs
from graphken.features.scaling import standardised

MOST_LEVELS = 100  # of a category; the rarer ones share no column
TOP_DEGREE = 10


def learn_inputs(graphs: PackedGraphs) -> dict[str, Any]:
    columns = [*graphs.kinds.T, graphs.adjacency.data]
    learned: dict[str, Any] = {"levels": [commonest(column, MOST_LEVELS) for column in columns], "attributes": {}}
    if graphs.attributes.size:
        standardised(graphs.attributes, learned["attributes"])
    return learned


def node_inputs(graphs: PackedGraphs, learned: dict[str, Any]) -> np.ndarray:
    """Kinds and degree one-hot, standardised attributes, and the log of the number of edges of each kind."""
    *node_levels, edge_levels = learned["levels"]
    edges, degrees = graphs.adjacency, graphs.degrees
    parts = [column[:, None] == levels for column, levels in zip(graphs.kinds.T, node_levels, strict=True)]
    parts.append(np.minimum(degrees, TOP_DEGREE)[:, None] == np.arange(TOP_DEGREE + 1))
    own_edges = sparse.csr_array((graphs.links.data, np.arange(edges.nnz), edges.indptr), (len(degrees), edges.nnz))
    parts.append(np.log1p(own_edges @ (edges.data[:, None] == edge_levels)))
    if learned["attributes"]:
        scaled = standardised(graphs.attributes, learned["attributes"])
        parts.append(scaled * scaled.shape[1] ** 0.5)
    return np.hstack(parts, dtype=np.float32)


def commonest(values: np.ndarray, most: int) -> np.ndarray:
    levels, counts = np.unique(values, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:most]]
