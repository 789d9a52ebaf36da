"""Kernel ridge regression onto the classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Matrix, Vector
from graphken.learners.landmarks import Landmarks
from graphken.learners.ridge import RidgeFit, class_targets, ridge, squared_errors

PENALTIES = (0.05, 0.15, 0.5, 1.5, 5, 15)
USUAL_PENALTY = 0.5
SMALLEST_EIGENVALUE = 1e-3  # of the landmarks' kernel, which is singular when two of them coincide


@dataclass(frozen=True, eq=False)
class KernelRidge:
    """The class is a `Learner`, and an instance its `Model`."""

    landmarks: Landmarks
    weights: Matrix  # landmarks x classes
    offset: Vector

    @classmethod
    def fit(cls, points: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        landmarks = Landmarks.draw(points, classes, rng)
        eigenvalues, axes = np.linalg.eigh(landmarks.kernel(landmarks.points).astype(float))
        whitening = (axes / np.sqrt(eigenvalues.clip(min=SMALLEST_EIGENVALUE))).astype(np.float32)

        features = landmarks.kernel(points)
        centre = features.mean(axis=0)
        targets = class_targets(classes)
        best = _best(ridge((features - centre) @ whitening, targets, np.array(PENALTIES)), targets)

        weights = (whitening @ best.coefficients).astype(np.float32)
        return cls(landmarks, weights, offset=centre @ weights), best.held_out

    def outputs(self, points: np.ndarray) -> np.ndarray:
        """Above 0 where a class is likelier than among all the labels."""
        return np.vstack([block @ self.weights for block in self.landmarks.kernel_blocks(points)]) - self.offset


def _best(fits: list[RidgeFit], targets: np.ndarray) -> RidgeFit:
    """With few labels the best penalty is mostly luck, so another than the usual one must win by a standard error."""
    errors = np.array([squared_errors(fit.held_out, targets) for fit in fits])
    gains = errors[PENALTIES.index(USUAL_PENALTY)] - errors
    standard_errors = gains.std(axis=1) / np.sqrt(len(targets))
    return fits[np.argmax(gains.mean(axis=1) - standard_errors)]
