"""An item that lies far from its nearest labels is unfamiliar, and so is one that lies far from everything."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Integers, Matrix
from graphken.core.method import TrainingLabels

# So many points are searched, which sets the time.
MOST_LABELS = 300
MOST_ITEMS = 128
SAME_POINT = 1 - 1e-5  # as a cosine


@dataclass(frozen=True, eq=False)
class NearestLabels:
    references: Matrix
    places: Integers  # of the references among the labels

    @classmethod
    def fit(cls, points: np.ndarray, labels: TrainingLabels, rng: np.random.Generator) -> Self:
        places = rng.permutation(len(labels.rows))[:MOST_LABELS]
        return cls(points[labels.rows[places]], places)

    def score(self, points: np.ndarray) -> np.ndarray:
        return -_mean_of_largest_two(points @ self.references.T)

    def held_out_scores(self, points: np.ndarray, labels: TrainingLabels) -> np.ndarray:
        cosines = points[labels.rows] @ self.references.T
        cosines[self.places, np.arange(len(self.places))] = -1
        return -_mean_of_largest_two(cosines)


@dataclass(frozen=True, eq=False)
class Isolation:
    """The references are drawn from labels and pool alike. An item's own copy among them is passed over."""

    references: Matrix

    @classmethod
    def fit(cls, points: np.ndarray, labels: TrainingLabels, rng: np.random.Generator) -> Self:
        return cls(points[rng.permutation(len(points))[:MOST_ITEMS]])

    def score(self, points: np.ndarray) -> np.ndarray:
        cosines = points @ self.references.T
        nearest = (np.arange(len(points)), cosines.argmax(axis=1))
        cosines[nearest] = np.where(cosines[nearest] >= SAME_POINT, -1, cosines[nearest])
        return -_mean_of_largest_two(cosines)

    def held_out_scores(self, points: np.ndarray, labels: TrainingLabels) -> np.ndarray:
        return self.score(points[labels.rows])


def _mean_of_largest_two(cosines: np.ndarray) -> np.ndarray:
    """Two sweeps are quicker than a partial sort. The cosines are overwritten."""
    nearest = (np.arange(len(cosines)), cosines.argmax(axis=1))
    largest = cosines[nearest]
    cosines[nearest] = -1
    return (largest + cosines.max(axis=1)) / 2
