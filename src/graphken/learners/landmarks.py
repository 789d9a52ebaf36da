"""A Gaussian kernel on unit rows, spanned by some of the labelled points (the Nystroem method)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Matrix

LANDMARKS = 600  # The fit's time grows with the square of this.
LANDMARKS_PER_CLASS = 5  # at least, on average, when classes are many
SHARPNESS = 1.5  # Points at right angles have a kernel of exp(-SHARPNESS).
CELLS_AT_ONCE = 2**20  # so that a block of the kernel stays in the cache


@dataclass(frozen=True, eq=False)
class Landmarks:
    points: Matrix
    sharpness: float

    @classmethod
    def draw(cls, points: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> Self:
        """The classes take turns, so that a small one is not left out."""
        shuffled = rng.permutation(len(classes))
        by_class = shuffled[np.argsort(classes[shuffled], kind="stable")]
        class_starts = np.searchsorted(classes[by_class], classes[by_class])
        turn = np.arange(len(classes)) - class_starts
        count = max(LANDMARKS, LANDMARKS_PER_CLASS * (classes.max() + 1))
        drawn = by_class[np.argsort(turn, kind="stable")[:count]]
        return cls(points[drawn], SHARPNESS)

    def kernel(self, points: np.ndarray) -> np.ndarray:
        """A row for each point, and a column for each landmark."""
        exponent = points @ (self.sharpness * self.points).T
        exponent -= self.sharpness
        return np.exp(exponent, out=exponent)

    def kernel_blocks(self, points: np.ndarray) -> Iterator[np.ndarray]:
        step = max(1, CELLS_AT_ONCE // len(self.points))
        for start in range(0, max(len(points), 1), step):
            yield self.kernel(points[start : start + step])
