"""Labels against the pool, in the leaves of trees: a leaf with many items and few labels is likely of unknown ones."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Integers, Vector
from graphken.core.method import TrainingLabels
from graphken.learners.forest import COLUMNS_TRIED, Forest, Grown, held_out_leaves
from graphken.learners.parts import PARTS, parts_of

FLOOR = 0.05  # of the average rate, so that a leaf without labels has a finite score
LABELS_EXPECTED_PER_LEAF = 4  # in a tree that is grown on the rate itself; with fewer, an empty leaf is luck
FEWEST_LEAVES = 8
MOST_ITEMS_PER_TREE = 8000


@dataclass(frozen=True, eq=False)
class LeafRate:
    forest: Forest
    rates: Vector  # at each leaf, relative to the average
    part: Integers  # of each label

    @classmethod
    def fit(
        cls,
        table: np.ndarray,
        labels: TrainingLabels,
        rng: np.random.Generator,
        label_weights: np.ndarray,
        trees_per_part: int,
    ) -> Self:
        """With trees that are grown to part the labels from the pool."""
        from sklearn.tree import ExtraTreeRegressor

        part = parts_of(labels.classes, rng)
        drawn_count = min(len(table), MOST_ITEMS_PER_TREE)
        smallest_leaf = min(LABELS_EXPECTED_PER_LEAF * len(table) / len(labels.rows), drawn_count / FEWEST_LEAVES)
        trees = []
        for number in range(trees_per_part * PARTS):
            targets = np.zeros(len(table))
            targets[labels.rows] = label_weights * (part != number % PARTS)
            drawn = rng.choice(len(table), drawn_count, replace=False)
            learner = ExtraTreeRegressor(
                max_features=COLUMNS_TRIED,
                min_samples_leaf=max(1, int(smallest_leaf)),
                random_state=int(rng.integers(2**31)),
            )
            trees.append(Grown.of(learner.fit(table[drawn], targets[drawn], check_input=False).tree_))
        return cls.in_forest(Forest.of(trees), part, table, labels, label_weights)

    @classmethod
    def in_forest(
        cls, forest: Forest, part: np.ndarray, table: np.ndarray, labels: TrainingLabels, label_weights: np.ndarray
    ) -> Self:
        """With given trees, such as a classifier's, whose leaves follow the columns that tell classes apart."""
        leaves = forest.leaves(table)
        was_seen = part[:, None] != np.arange(leaves.shape[1]) % PARTS
        held = np.bincount(leaves[labels.rows].ravel(), (label_weights[:, None] * was_seen).ravel(), forest.node_count)
        sizes = np.bincount(leaves.ravel(), minlength=forest.node_count)
        average = held.sum() / sizes.sum()
        return cls(forest, (held / sizes.clip(min=1) / max(average, 1e-12)).astype(np.float32), part)

    def score(self, table: np.ndarray) -> np.ndarray:
        return self._of_leaves(self.forest.leaves(table))

    def held_out_scores(self, table: np.ndarray, labels: TrainingLabels) -> np.ndarray:
        return self._of_leaves(held_out_leaves(self.forest.leaves(table[labels.rows]), self.part))

    def _of_leaves(self, leaves: np.ndarray) -> np.ndarray:
        return -np.log(self.rates[leaves].mean(axis=1) + FLOOR)
