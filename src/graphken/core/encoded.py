"""One graph as a method sees it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.size_plan import SMALL, SizePlan

# Blocks that are made from the edges.
LINKS = "links"
ACTIVITY = "activity"


@dataclass(frozen=True, eq=False)
class EncodedGraph:
    """A graph as a method's `prepare` gets it: numbers only, and no labels.

    A large graph's arrays may be read-only maps of files. A typed graph reaches only methods that set `takes_types`.
    Its nodes are numbered type after type, and its length is that of the first type, which is classified.

    Parameters
    ----------
    blocks : dict of matrices
        One float32 matrix per kind of feature, with a row per node: sparse for words and counts, and dense for
        measurements.
    adjacency : sparse matrix
        Entry (i, j) is the weight of the edge from j to i. There are no self-loops.
    directed : bool
        Whether edges count one way only.
    both_ways : sparse matrix, optional
        A directed graph's edges without their direction, if already made.
    classified : int, optional
        In a typed graph, the number of nodes of the first type.
    starts : dict of int
        In a typed graph a block has rows for one type, from `starts[name]` on.
    subsets : dict of sparse matrices
        In a typed graph, the adjacency of each of some subsets of the relations.
    plan : SizePlan
        How much work to do for each node.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import sparse
    >>> import graphken as gk
    >>> path = sparse.csr_array(np.eye(3, k=1, dtype=np.float32))
    >>> data = gk.EncodedGraph({"columns": np.ones((3, 2), np.float32)}, path, directed=True)
    >>> data.features.shape, data.undirected.nnz
    ((3, 2), 4)
    """

    blocks: dict[str, Any]
    adjacency: sparse.csr_array
    directed: bool = False
    both_ways: sparse.csr_array | None = None
    classified: int | None = None
    starts: dict[str, int] = field(default_factory=dict)
    subsets: dict[str, sparse.csr_array] = field(default_factory=dict)
    plan: SizePlan = SMALL

    def __len__(self) -> int:
        return self.classified or self.node_count

    @property
    def node_count(self) -> int:
        """The number of nodes of all types."""
        return self.adjacency.shape[0]

    @property
    def own_blocks(self) -> dict[str, Any]:
        """The blocks without the links, which count only when the nodes have no features of their own."""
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
        """The adjacency with every edge counted both ways."""
        if not self.directed:
            return self.adjacency
        if self.both_ways is not None:
            return self.both_ways
        return self.adjacency.maximum(self.adjacency.T).tocsr()
