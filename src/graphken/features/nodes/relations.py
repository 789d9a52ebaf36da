"""Subsets of a typed graph's relations, each of which gives an ordinary graph, as in NARS (Yu et al., 2020)."""

import numpy as np

from graphken.core.graph import Graph

MOST_SUBSETS = 8  # Each costs a whole propagation.
DRAWS = 200  # of random subsets, many of which repeat or fall apart


def relation_subsets(graph: Graph) -> list[list[str]]:
    """All the relations, then each alone, then random subsets. A subset must hang together with the classified type."""
    names = sorted(relation.name for relation in graph.relations)
    rng = np.random.default_rng(0)
    alone = [[name] for name in names]
    drawn = [[name for name in names if rng.random() < 0.5] for _ in range(DRAWS)]
    subsets = [names]
    for subset in alone + drawn:
        if subset not in subsets and _connected(graph, subset):
            subsets.append(subset)
    return subsets[:MOST_SUBSETS]


def _connected(graph: Graph, names: list[str]) -> bool:
    ends = [{relation.source_set, relation.target_set} for relation in graph.relations if relation.name in names]
    reached = {next(iter(graph.node_sets))}
    for _ in ends:
        reached = reached.union(*(pair for pair in ends if pair & reached))
    return bool(ends) and all(pair <= reached for pair in ends)
