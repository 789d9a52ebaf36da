"""Parts of a graph that are small enough to train on in one step."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

FAN_OUT = 10  # neighbours drawn for each node in each of GraphSAGE's layers
WALK_LENGTH = 2  # edges in each of GraphSAINT's walks


class SampledEdges(NamedTuple):
    targets: np.ndarray
    sources: np.ndarray
    weights: np.ndarray


def sampled_edges(edges: sparse.csr_array, nodes: np.ndarray, count: int, rng: np.random.Generator) -> SampledEdges:
    """Up to `count` edges into each node, taken at even strides from a random start."""
    degrees = edges.indptr[nodes + 1] - edges.indptr[nodes]
    taken = np.minimum(degrees, count)
    owners, turns = np.nonzero(np.arange(count) < taken[:, None])
    starts = rng.random(len(nodes))
    strides = degrees / taken.clip(min=1)
    offsets = ((turns + starts[owners]) * strides[owners]).astype(int)
    places = edges.indptr[nodes[owners]] + np.minimum(offsets, degrees[owners] - 1)
    return SampledEdges(nodes[owners], edges.indices[places], edges.data[places])


def neighbourhood(
    edges: sparse.csr_array, rows: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, sparse.csr_array]:
    """GraphSAGE (Hamilton et al., NeurIPS 2017): the nodes of two sampled hops from the rows, and the drawn edges."""
    first = sampled_edges(edges, rows, FAN_OUT, rng)
    second = sampled_edges(edges, np.setdiff1d(first.sources, rows), FAN_OUT, rng)
    targets, sources, weights = map(np.concatenate, zip(first, second, strict=True))
    nodes = np.union1d(rows, sources)
    return nodes, sparse.csr_array((weights, np.searchsorted(nodes, [targets, sources])), (len(nodes), len(nodes)))


def partition(edges: sparse.csr_array, count: int) -> np.ndarray:
    """Each node's part, named by the nearest of `count` random seeds. Nodes that reach none are dealt round them."""
    node_count = edges.shape[0]
    seeds = np.random.default_rng(0).permutation(node_count)[:count]
    *_, nearest = dijkstra(
        edges, directed=False, indices=seeds, return_predecessors=True, unweighted=True, min_only=True
    )
    return np.where(nearest < 0, seeds[np.arange(node_count) % len(seeds)], nearest)


def unions_of_parts(parts: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """ClusterGCN (Chiang et al., KDD 2019): `count` sets of nodes, which together hold every part once."""
    for chosen in np.array_split(rng.permutation(np.unique(parts)), count):
        yield np.flatnonzero(np.isin(parts, chosen))


def random_walks(edges: sparse.csr_array, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """GraphSAINT (Zeng et al., ICLR 2020): `count` sets of the nodes that short walks from random roots visit."""
    node_count = edges.shape[0]
    root_count = 1 + node_count // (count * (WALK_LENGTH + 1))
    for _ in range(count):
        visited = [rng.integers(node_count, size=root_count)]
        for _ in range(WALK_LENGTH):
            visited.append(sampled_edges(edges, visited[-1], 1, rng).sources)
        yield np.unique(np.concatenate(visited))
