"""Numbers that describe a graph's shape, and each node's place in it, whatever the nodes are."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphken.core.packed import PackedGraphs

DEGREE_BOUNDS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512])


def largest(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The largest value in each run, or 0."""
    return np.maximum.reduceat(np.append(values, 0), starts[:-1]) * (np.diff(starts) > 0)


def neighbour_means(graphs: PackedGraphs, values: np.ndarray) -> np.ndarray:
    return ((graphs.links @ values).T / graphs.degrees.clip(1).astype(np.float32)).T


def surroundings(graphs: PackedGraphs) -> np.ndarray:
    """For each node, in logs: its degree, its neighbours' mean and largest, and the mean one step further."""
    own = np.log1p(graphs.degrees, dtype=np.float32)
    around, most = neighbour_means(graphs, own), largest(own[graphs.links.indices], graphs.links.indptr)
    return np.column_stack([own, around, most, neighbour_means(graphs, around)]).astype(np.float32)


def statistics(graphs: PackedGraphs) -> np.ndarray:
    """A row per graph: its size, density, hubs, components, cycles and triangles, and who links to whom."""
    degrees, sizes = graphs.degrees.astype(float), graphs.sizes.clip(1)
    own = np.log1p(degrees)
    around = neighbour_means(graphs, own)
    component = connected_components(graphs.links, connection="strong")[1]
    members, ends, hub = np.bincount(component)[component], graphs.sums(degrees), largest(degrees, graphs.starts)
    components, triangles = graphs.sums(1 / members).round(), graphs.sums(_triangles(graphs))
    counts = graphs.sizes, ends, hub, components, ends / 2 - graphs.sizes + components, 6 * triangles
    per_node = ends, hub, largest(members, graphs.starts), *map(graphs.sums, (around, around * own, own**2))
    closed = 6 * triangles / graphs.sums(degrees * (degrees - 1)).clip(1)
    return np.column_stack([*np.log1p(counts), *(per_node / sizes), closed]).astype(np.float32)


def degree_shares(graphs: PackedGraphs) -> np.ndarray:
    """The roots of the shares of a graph's nodes in each range of degrees."""
    ranges = len(DEGREE_BOUNDS)
    cells = graphs.owners.astype(np.int64) * ranges + np.searchsorted(DEGREE_BOUNDS, graphs.degrees, "right") - 1
    counts = np.bincount(cells, minlength=len(graphs) * ranges).reshape(-1, ranges)
    return np.sqrt(counts / graphs.sizes.clip(1)[:, None], dtype=np.float32)


def _triangles(graphs: PackedGraphs) -> np.ndarray:
    """Each is counted at its quietest node. Edges point to their busier end, so that hubs cost little."""
    links, rank = graphs.links, graphs.degrees * np.int64(len(graphs.degrees)) + np.arange(len(graphs.degrees))
    upward = rank.repeat(graphs.degrees) < rank[links.indices]
    directed = sparse.csr_array((upward.astype(np.float32), links.indices, links.indptr), links.shape, copy=True)
    directed.eliminate_zeros()
    return (directed @ directed).multiply(directed).sum(1, dtype=float)
