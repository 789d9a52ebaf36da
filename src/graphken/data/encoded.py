from dataclasses import dataclass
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
    """

    blocks: dict[str, Any]
    adjacency: sparse.csr_array
    directed: bool = False

    def __len__(self) -> int:
        return self.adjacency.shape[0]

    @property
    def features(self) -> Any:
        """The blocks side by side, sparse if any is. Links count only when the nodes have no features of their own."""
        featureless = self.blocks.keys() <= {LINKS, ACTIVITY}
        blocks = [block for name, block in self.blocks.items() if featureless or name != LINKS]
        if len(blocks) == 1:
            return blocks[0]
        if any(map(sparse.issparse, blocks)):
            return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        return np.hstack(blocks)

    @cached_property
    def undirected(self) -> sparse.csr_array:
        return self.adjacency.maximum(self.adjacency.T).tocsr() if self.directed else self.adjacency
