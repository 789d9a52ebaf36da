"""The squared distance to the nearest class mean, under one pooled covariance (Lee et al., NeurIPS 2018)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Matrix
from graphken.core.method import TrainingLabels

SHRINKAGE = 0.1  # With tens of labels per class the covariance is singular.


@dataclass(frozen=True, eq=False)
class Mahalanobis:
    means: Matrix  # a row per class, whitened
    whitening: Matrix

    @classmethod
    def fit(
        cls,
        points: np.ndarray,
        labels: TrainingLabels,
        rng: np.random.Generator | None = None,
        shrinkage: float = SHRINKAGE,
    ) -> Self:
        labelled = points[labels.rows]
        members = (labelled[labels.classes == number] for number in range(labels.class_count))
        means = np.array([rows.mean(axis=0, dtype=float) for rows in members])
        deviations = labelled - means[labels.classes]
        variances, axes = np.linalg.eigh(deviations.T @ deviations / len(labelled))
        shrunk = (1 - shrinkage) * variances.clip(min=0) + shrinkage * (variances.mean() or 1)
        whitening = axes / np.sqrt(shrunk)
        return cls(means @ whitening, whitening)

    def score(self, points: np.ndarray) -> np.ndarray:
        whitened = points @ self.whitening
        to_means = (self.means**2).sum(axis=1) - 2 * whitened @ self.means.T
        return ((whitened**2).sum(axis=1) + to_means.min(axis=1)).clip(min=0)
