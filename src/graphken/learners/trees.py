"""Extremely randomised trees (Geurts et al., 2006) on a table of numbers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphken.arrays import Integers
from graphken.learners.forest import COLUMNS_TRIED, Forest, Grown, held_out_leaves
from graphken.learners.parts import PARTS, parts_of

MOST_LABELS_PER_TREE = 5000  # With more, each tree draws its own, which bounds its size.
LABELS_PER_SPLIT = 200  # For every so many labels, a node needs one more to be split, which smooths the shares.


@dataclass(frozen=True, eq=False)
class TreesModel:
    forest: Forest
    class_shares: sparse.csr_array  # nodes x classes, filled at the leaves
    part: Integers  # of each label

    def outputs(self, table: np.ndarray) -> np.ndarray:
        """The mean share of each class in an item's leaves."""
        return self.forest.mean_over(self.forest.leaves(table), self.class_shares).toarray()


@dataclass(frozen=True)
class Trees:
    """A `Learner`."""

    trees_per_part: int

    def fit(self, table: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> tuple[TreesModel, np.ndarray]:
        part = parts_of(classes, rng)
        trees = []
        shares = []
        for number in range(self.trees_per_part * PARTS):
            seen = rng.permutation(np.flatnonzero(part != number % PARTS))[:MOST_LABELS_PER_TREE]
            tree, tree_shares = _grown(table[seen], classes[seen], classes.max() + 1, rng)
            trees.append(tree)
            shares.append(tree_shares)
        forest = Forest.of(trees)
        model = TreesModel(forest, sparse.vstack(shares, format="csr"), part)
        held_out = forest.mean_over(held_out_leaves(forest.leaves(table), part), model.class_shares)
        return model, held_out.toarray()


def _grown(
    table: np.ndarray, classes: np.ndarray, class_count: int, rng: np.random.Generator
) -> tuple[Grown, sparse.csr_array]:
    from sklearn.tree import ExtraTreeClassifier

    learner = ExtraTreeClassifier(
        max_features=COLUMNS_TRIED,
        min_samples_split=2 + len(classes) // LABELS_PER_SPLIT,
        random_state=int(rng.integers(2**31)),
    )
    tree = learner.fit(table, classes, check_input=False).tree_
    leaves = tree.apply(table)
    weights = 1 / tree.n_node_samples[leaves].astype(np.float32)
    return Grown.of(tree), sparse.csr_array((weights, (leaves, classes)), (tree.node_count, class_count))
