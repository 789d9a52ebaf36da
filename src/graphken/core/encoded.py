from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

# Blocks that are made from the edges.
LINKS, ACTIVITY = "links", "activity"


@dataclass(frozen=True, eq=False)
class EncodedGraph:
    """A graph as a method sees it: numbers only, and no labels.

    `blocks` holds one float32 matrix per kind of feature, with a row per node: sparse for words and counts,
    dense for measurements. `adjacency[i, j]` is the weight of the edge from j to i; there are no self-loops.
    A large graph's arrays may be read-only maps of files.

    A typed graph reaches only methods that set `takes_types`. Its nodes are numbered type after type, and its
    length is that of the first type, which is classified. A block then has rows for one type, from `starts[name]`
    on, and `subsets` holds the adjacency of each of some subsets of the relations.
    """

    blocks: dict[str, Any]
    adjacency: sparse.csr_array
    directed: bool = False
    both_ways: sparse.csr_array | None = None  # a directed graph's edges without their direction, if already made
    classified: int | None = None
    starts: dict[str, int] = field(default_factory=dict)
    subsets: dict[str, sparse.csr_array] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.classified or self.node_count

    @property
    def node_count(self) -> int:
        return self.adjacency.shape[0]

    @property
    def own_blocks(self) -> dict[str, Any]:
        """Links count only when the nodes have no features of their own."""
        featureless = self.blocks.keys() <= {LINKS, ACTIVITY}
        return {name: block for name, block in self.blocks.items() if featureless or name != LINKS}

    @property
    def features(self) -> Any:
        """The nodes' own blocks side by side, sparse if any is."""
        blocks = list(self.own_blocks.values())
        if len(blocks) == 1:
            return blocks[0]
        if any(map(sparse.issparse, blocks)):
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        return np.hstack(blocks)

    @cached_property
    def undirected(self) -> sparse.csr_array:
        if not self.directed:
            return self.adjacency
        return self.adjacency.maximum(self.adjacency.T).tocsr() if self.both_ways is None else self.both_ways
