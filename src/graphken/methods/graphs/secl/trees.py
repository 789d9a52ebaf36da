"""Coding trees of low structural entropy (Li and Pan, 2016), built by MERGE and DROP as in SEP (Wu et al., 2022)."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from graphken.core.packed import PackedGraphs
from graphken.errors import InputError
from graphken.io.many_graphs.reading import as_graph_set
from graphken.kernels import coding_tree
from graphken.kernels.tree_merge import SHIFT

MAX_HEIGHT = 32


class CodingTrees(NamedTuple):
    """Graph g's nodes are the rows from `starts[g]` up to `starts[g + 1]` of `groups`.

    Column d of `groups` numbers each node's group at depth d + 1, from 0 within its graph: the coarsest come first.
    """

    starts: np.ndarray
    groups: np.ndarray
    entropy: np.ndarray  # in bits, one per graph

    def of(self, graph: int) -> np.ndarray:
        return self.groups[self.starts[graph] : self.starts[graph + 1]]


def coding_trees(graphs: Any, height: int = 3) -> CodingTrees:
    """A hierarchy of each graph's nodes, `height` levels deep. `graphs` is anything that `read_graphs` takes."""
    if not isinstance(height, Integral) or not 2 <= height <= MAX_HEIGHT:
        raise InputError(f"height must be a whole number from 2 to {MAX_HEIGHT}, not {height!r}.")
    packed = graphs if isinstance(graphs, PackedGraphs) else as_graph_set(graphs, labels=False).packed
    if packed.sizes.max(initial=0) >= SHIFT // 2:
        raise InputError(f"A graph has {packed.sizes.max():,} nodes, and the limit for a tree is {SHIFT // 2 - 1:,}.")
    packed = packed.checked
    starts, others = packed.adjacency.indptr.astype(np.int64), packed.adjacency.indices.astype(np.int32, copy=False)
    return CodingTrees(packed.starts, *coding_tree.build(packed.starts, starts, others, height))
