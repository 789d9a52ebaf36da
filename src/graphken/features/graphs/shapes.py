"""Numbers that describe a graph's shape, and each node's place in it, whatever the nodes are."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphken.core.packed import PackedGraphs

# Ranges of degrees, which widen as a difference of one comes to matter less.
DEGREE_BOUNDS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 128, 256, 512])


def largest(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The largest value in each run, or 0."""
    return np.maximum.reduceat(np.append(values, 0), starts[:-1]) * (np.diff(starts) > 0)


def neighbour_means(graphs: PackedGraphs, values: np.ndarray) -> np.ndarray:
    return ((graphs.links @ values).T / graphs.degrees.clip(1).astype(np.float32)).T


def surroundings(graphs: PackedGraphs) -> np.ndarray:
    """For each node, in logs: its degree, its neighbours' mean and largest, and the mean one step further."""
    log_degrees = np.log1p(graphs.degrees, dtype=np.float32)
    mean_around = neighbour_means(graphs, log_degrees)
    largest_around = largest(log_degrees[graphs.links.indices], graphs.links.indptr)
    further = neighbour_means(graphs, mean_around)
    return np.column_stack([log_degrees, mean_around, largest_around, further]).astype(np.float32)


def statistics(graphs: PackedGraphs) -> np.ndarray:
    """A row per graph: six counts in logs, six means over its nodes, and its clustering coefficient."""
    degrees = graphs.degrees.astype(float)
    log_degrees = np.log1p(degrees)
    mean_around = neighbour_means(graphs, log_degrees)
    component = connected_components(graphs.links, connection="strong")[1]
    component_sizes = np.bincount(component)[component]

    edge_ends = graphs.sums(degrees)
    largest_degree = largest(degrees, graphs.starts)
    components = graphs.sums(1 / component_sizes).round()
    cycles = edge_ends / 2 - graphs.sizes + components
    closed_paths = 6 * graphs.sums(_triangles(graphs))  # A triangle closes six paths of two edges.
    all_paths = graphs.sums(degrees * (degrees - 1))

    counts = [graphs.sizes, edge_ends, largest_degree, components, cycles, closed_paths]
    totals = [
        edge_ends,
        largest_degree,
        largest(component_sizes, graphs.starts),
        # These three say whether busy nodes link to busy ones.
        graphs.sums(mean_around),
        graphs.sums(mean_around * log_degrees),
        graphs.sums(log_degrees**2),
    ]
    per_node = np.array(totals) / graphs.sizes.clip(min=1)
    return np.column_stack([*np.log1p(counts), *per_node, closed_paths / all_paths.clip(min=1)]).astype(np.float32)


def degree_shares(graphs: PackedGraphs) -> np.ndarray:
    """The roots of the shares of a graph's nodes in each range of degrees."""
    ranges = len(DEGREE_BOUNDS)
    cells = graphs.owners.astype(np.int64) * ranges + np.searchsorted(DEGREE_BOUNDS, graphs.degrees, "right") - 1
    counts = np.bincount(cells, minlength=len(graphs) * ranges).reshape(-1, ranges)
    return np.sqrt(counts / graphs.sizes.clip(1)[:, None], dtype=np.float32)


def _triangles(graphs: PackedGraphs) -> np.ndarray:
    """Each is counted at its quietest node. Edges point to their busier end, so that hubs cost little."""
    links = graphs.links
    rank = graphs.degrees * np.int64(len(graphs.degrees)) + np.arange(len(graphs.degrees))
    upward = rank.repeat(graphs.degrees) < rank[links.indices]
    directed = sparse.csr_array((upward.astype(np.float32), links.indices, links.indptr), links.shape, copy=True)
    directed.eliminate_zeros()
    return (directed @ directed).multiply(directed).sum(1, dtype=float)
