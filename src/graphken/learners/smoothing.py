"""Correct & Smooth (Huang et al., ICLR 2021): spread a classifier's errors on the labels, and then its answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from graphken.core.method import TrainingLabels

SMALLEST_PROBABILITY = 1e-9  # so that no row sums to 0

Step = Callable[[np.ndarray], np.ndarray]  # multiplies by the symmetrically normalised adjacency


@dataclass(frozen=True)
class CorrectAndSmooth:
    """The defaults are those of SCR's authors."""

    correct: float  # the neighbours' weight as errors spread; 0 leaves that part out
    smooth: float  # and as answers spread
    steps: int = 50  # of each part
    error_scale: float = 20  # by which the spread errors are multiplied

    def transform(self, probabilities: np.ndarray, labels: TrainingLabels, step: Step) -> np.ndarray:
        """The result's rows sum to 1."""
        one_hot = np.eye(labels.class_count, dtype=np.float32)[labels.classes]
        corrected = probabilities + self.error_scale * self._spread_errors(probabilities, labels.rows, one_hot, step)
        corrected[labels.rows] = one_hot
        smoothed = corrected
        for _ in range(self.steps):
            smoothed = (self.smooth * step(smoothed) + (1 - self.smooth) * corrected).clip(SMALLEST_PROBABILITY, 1)
        return smoothed / smoothed.sum(axis=1, keepdims=True)

    def _spread_errors(
        self, probabilities: np.ndarray, rows: np.ndarray, one_hot: np.ndarray, step: Step
    ) -> np.ndarray:
        known_errors = one_hot - probabilities[rows]
        errors = np.zeros_like(probabilities)
        errors[rows] = known_errors
        if not self.correct:
            return errors
        for _ in range(self.steps):
            errors = self.correct * step(errors)
            errors[rows] = known_errors
        return errors
