"""Coding trees of low structural entropy (Li and Pan, 2016), built by MERGE and DROP as in SEP (Wu et al., 2022)."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from graphken.core.packed import PackedGraphs
from graphken.errors import InputError
from graphken.io.many_graphs.reading import as_graph_set
from graphken.kernels import coding_tree
from graphken.kernels.tree_merge import SHIFT

MIN_HEIGHT = 2
MAX_HEIGHT = 32
MOST_NODES = SHIFT // 2 - 1  # in one graph


class CodingTrees(NamedTuple):
    """The hierarchies that `coding_trees` finds, for all graphs together.

    Parameters
    ----------
    starts : array of shape (graphs + 1,)
        Graph g's nodes are the rows of `groups` from `starts[g]` up to `starts[g + 1]`.
    groups : array of shape (nodes, height - 1)
        Column d numbers each node's group at depth d + 1, from 0 within its graph. The coarsest groups come first.
    entropy : array of shape (graphs,)
        The structural entropy of each graph under its tree, in bits.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> trees = gk.coding_trees([nx.path_graph(4), nx.barbell_graph(3, 0)], height=3)
    >>> trees.starts.tolist(), trees.groups.shape
    ([0, 4, 10], (10, 2))
    """

    starts: np.ndarray
    groups: np.ndarray
    entropy: np.ndarray

    def of(self, graph: int) -> np.ndarray:
        """One graph's rows of `groups`.

        Parameters
        ----------
        graph : int
            The graph's position, from 0.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphken as gk
        >>> gk.coding_trees([nx.barbell_graph(3, 0), nx.path_graph(4)], height=2).of(1).tolist()
        [[0], [0], [1], [1]]
        """
        return self.groups[self.starts[graph] : self.starts[graph + 1]]


def coding_trees(graphs: Any, height: int = 3) -> CodingTrees:
    """Find a hierarchy of each graph's nodes, in which closely linked nodes share a group.

    Parameters
    ----------
    graphs : GraphSet, or anything that `read_graphs` takes
        The graphs. Only their edges are used.
    height : int
        The number of levels below the root, from 2 to 32. The nodes themselves are the last.

    Returns
    -------
    CodingTrees
        Each node's groups, and each graph's structural entropy.

    Examples
    --------
    Two triangles that are joined by an edge become two groups.

    >>> import networkx as nx
    >>> import graphken as gk
    >>> trees = gk.coding_trees([nx.barbell_graph(3, 0)], height=2)
    >>> trees.of(0).ravel().tolist()
    [0, 0, 0, 1, 1, 1]
    >>> trees.entropy.round(2).tolist()
    [1.7]
    """
    if not isinstance(height, Integral) or not MIN_HEIGHT <= height <= MAX_HEIGHT:
        raise InputError(f"height must be a whole number from {MIN_HEIGHT} to {MAX_HEIGHT}, not {height!r}.")
    packed = graphs if isinstance(graphs, PackedGraphs) else as_graph_set(graphs, labels=False).packed
    if packed.sizes.max(initial=0) > MOST_NODES:
        raise InputError(f"A graph has {packed.sizes.max():,} nodes, and the limit for a tree is {MOST_NODES:,}.")
    packed = packed.checked
    edge_starts = packed.adjacency.indptr.astype(np.int64)
    neighbours = packed.adjacency.indices.astype(np.int32, copy=False)
    groups, entropy = coding_tree.build(packed.starts, edge_starts, neighbours, height)
    return CodingTrees(packed.starts, groups, entropy)
