"""A sketch of a graph that is not a molecule."""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from graphken.core.packed import PackedGraphs
from graphken.results.explain.subject import Sketch

MOST_NODES_DRAWN = 40
ROUNDS = 30  # of stress majorisation


def sketch_of(graph: PackedGraphs) -> Sketch:
    nodes = _nodes_to_draw(graph)
    links = graph.links[nodes][:, nodes].toarray()
    return Sketch(
        places=_laid_out(links),
        ends=np.argwhere(np.triu(links)),
        texts=[""] * len(nodes),
        nodes=nodes,
        left_out=len(graph.kinds) - len(nodes),
    )


def _nodes_to_draw(graph: PackedGraphs) -> np.ndarray:
    """Of a large graph, those nearest to its node of highest degree. At one distance, higher degrees come first."""
    if len(graph.kinds) <= MOST_NODES_DRAWN:
        return np.arange(len(graph.kinds))
    hops = shortest_path(graph.links, unweighted=True, indices=graph.degrees.argmax())
    nearest_first = np.lexsort((-graph.degrees, hops))
    return np.sort(nearest_first[:MOST_NODES_DRAWN])


def _laid_out(links: np.ndarray) -> np.ndarray:
    """Distances on the page as near as they can be to those in the graph (stress majorisation)."""
    hops = shortest_path(links, unweighted=True)
    between_components = hops[np.isfinite(hops)].max() + 1
    hops = np.where(np.isinf(hops), between_components, hops)
    places = np.random.default_rng(0).standard_normal((len(hops), 2))
    for _ in range(ROUNDS):
        gaps = places[:, None] - places
        stretch = hops / np.linalg.norm(gaps, axis=2).clip(min=1e-6)
        places = (gaps * stretch[..., None]).mean(axis=1)
    return places
