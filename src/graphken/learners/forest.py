"""Decision trees that scikit-learn grew, kept as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from graphken.arrays import IntegerMatrix, Integers, Vector
from graphken.learners.parts import PARTS

COLUMNS_TRIED = 0.8  # at each split, as a share; so many that the few columns which matter are found


class Grown(NamedTuple):
    """One tree's arrays. scikit-learn's own object holds a dense row of classes for every node, so it is let go."""

    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray

    @classmethod
    def of(cls, tree: Any) -> Self:
        children = np.column_stack([tree.children_left, tree.children_right])
        return cls(tree.feature.astype(np.int32), tree.threshold.astype(np.float32), children)


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees are numbered in turn. Tree t did not see the labels of part t % PARTS."""

    roots: Integers
    columns: Integers  # that each node splits on; negative at a leaf
    thresholds: Vector
    children: IntegerMatrix

    @classmethod
    def of(cls, trees: Iterable[Grown]) -> Self:
        trees = list(trees)
        roots = np.cumsum([0] + [len(tree.columns) for tree in trees[:-1]])
        children = [tree.children + root for tree, root in zip(trees, roots, strict=True)]
        return cls(
            roots=roots.astype(np.int32),
            columns=np.concatenate([tree.columns for tree in trees]),
            thresholds=np.concatenate([tree.thresholds for tree in trees]),
            children=np.vstack(children).astype(np.int32),
        )

    @property
    def node_count(self) -> int:
        return len(self.columns)

    def leaves(self, table: np.ndarray) -> np.ndarray:
        """A row per item, with its leaf in each tree."""
        from graphken.kernels.learning import descend

        leaves = np.empty((len(table), len(self.roots)), np.int32)
        table = np.array(table, np.float32, order="C")
        descend(table, self.roots, self.columns, self.thresholds, self.children, leaves)
        return leaves

    def mean_over(self, leaves: np.ndarray, values: Any) -> Any:
        """The mean of `values`, which have a row per node, over each row of `leaves`."""
        row_count, tree_count = leaves.shape
        shares = np.full(leaves.size, 1 / tree_count, np.float32)
        starts = np.arange(row_count + 1) * tree_count
        return sparse.csr_array((shares, leaves.ravel(), starts), (row_count, self.node_count)) @ values


def held_out_leaves(leaves: np.ndarray, part: np.ndarray) -> np.ndarray:
    """Each label's leaves in the trees that did not see it."""
    return leaves.reshape(len(leaves), -1, PARTS)[np.arange(len(leaves)), :, part]
