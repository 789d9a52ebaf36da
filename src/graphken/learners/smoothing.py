"""Correct & Smooth (Huang et al., ICLR 2021): spread a classifier's errors on the labels, and then its answers."""

from collections.abc import Callable

import numpy as np

from graphken.core.method import TrainingLabels

STEPS, SCALE = 50, 20


def correct_and_smooth(
    chances: np.ndarray, labels: TrainingLabels, step: Callable[[np.ndarray], np.ndarray], correct: float, smooth: float
) -> np.ndarray:
    """`step` multiplies by the symmetrically normalised adjacency. The result's rows sum to 1."""
    given, errors = np.eye(labels.class_count, dtype=np.float32)[labels.classes], np.zeros_like(chances)
    errors[labels.rows] = known = given - chances[labels.rows]
    for _ in range(STEPS * bool(correct)):
        errors = correct * step(errors)
        errors[labels.rows] = known
    found = start = chances + SCALE * errors
    start[labels.rows] = given
    for _ in range(STEPS):
        found = (smooth * step(found) + (1 - smooth) * start).clip(1e-9, 1)
    return found / found.sum(1, keepdims=True)
