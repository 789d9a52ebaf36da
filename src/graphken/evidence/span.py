"""The share of a point that the labelled points cannot account for: the variance of a Gaussian process."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Matrix
from graphken.core.method import TrainingLabels
from graphken.learners.landmarks import Landmarks

NOISE = 0.1  # the variance of an observation, which also keeps the kernel invertible


@dataclass(frozen=True, eq=False)
class OutsideSpan:
    landmarks: Landmarks
    inverse: Matrix  # of the landmarks' kernel with its noise

    @classmethod
    def fit(cls, points: np.ndarray, labels: TrainingLabels, rng: np.random.Generator) -> Self:
        landmarks = Landmarks.draw(points[labels.rows], labels.classes, rng)
        covariance = landmarks.kernel(landmarks.points) + NOISE * np.eye(len(landmarks.points))
        return cls(landmarks, np.linalg.inv(covariance).astype(np.float32))

    def score(self, points: np.ndarray) -> np.ndarray:
        blocks = self.landmarks.kernel_blocks(points)
        return 1 - np.concatenate([np.einsum("ij,ij->i", block @ self.inverse, block) for block in blocks])
