"""An item that lies far from every class's mean is unfamiliar."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Matrix
from graphken.core.method import TrainingLabels
from graphken.features.clusters import sums_by
from graphken.features.embedding import unit

# How often a label lies nearer to its class's mean than an item of the pool does.
BEATS_A_KNOWN_ITEM = 0.5
BEATS_AN_UNKNOWN_ITEM = 0.85  # roughly


@dataclass(frozen=True, eq=False)
class ClassMeans:
    means: Matrix  # a unit row per class

    @classmethod
    def fit(cls, points: np.ndarray, labels: TrainingLabels, rng: np.random.Generator | None = None) -> Self:
        return cls(unit(sums_by(labels.classes, points[labels.rows], labels.class_count)))

    @classmethod
    def of_pool(cls, points: np.ndarray, closest: np.ndarray, class_count: int, known: np.ndarray) -> Self:
        """Every item counts toward its closest class, by how likely it is to be `known`."""
        return cls(unit(sums_by(closest, points, class_count, known)))

    def score(self, points: np.ndarray) -> np.ndarray:
        """Minus the cosine to the nearest mean."""
        return -(self.means @ points.T).max(axis=0)

    def held_out_scores(self, points: np.ndarray, labels: TrainingLabels) -> np.ndarray:
        return -_held_out_similarities(points, labels).max(axis=0)


def _held_out_similarities(points: np.ndarray, labels: TrainingLabels) -> np.ndarray:
    """A column for each label: its cosine to each class's mean, where its own class's leaves it out."""
    labelled = points[labels.rows]
    sums = sums_by(labels.classes, labelled, labels.class_count)
    similarity = unit(sums) @ labelled.T
    means_of_others = unit(sums[labels.classes] - labelled)
    similarity[labels.classes, np.arange(len(labelled))] = np.einsum("ij,ij->i", labelled, means_of_others)
    return similarity


def share_far_from_labels(points: np.ndarray, labels: TrainingLabels) -> float:
    """A rough estimate of the unknown share, from how labels rank in the pool by nearness to their class's mean.

    The first `len(labels.rows)` points are taken for the labels.
    """
    similarity = ClassMeans.fit(points, labels).means @ points.T
    similarity[:, labels.rows] = _held_out_similarities(points, labels)

    label_closest, pool_closest = np.split(similarity.argmax(axis=0), [len(labels.rows)])
    label_nearness, pool_nearness = np.split(similarity.max(axis=0), [len(labels.rows)])
    ranks: list[float] = []
    for closest in np.unique(pool_closest):
        rivals = np.sort(pool_nearness[pool_closest == closest])
        ranks.extend(np.searchsorted(rivals, label_nearness[label_closest == closest]) / len(rivals))
    if not ranks:
        return 0.0
    return float((np.mean(ranks) - BEATS_A_KNOWN_ITEM) / (BEATS_AN_UNKNOWN_ITEM - BEATS_A_KNOWN_ITEM))
