"""Random Fourier features (Rahimi and Recht, NeurIPS 2007)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Matrix


@dataclass(frozen=True, eq=False)
class FourierFeatures:
    """The cosine between two transformed rows falls off with the distance between the original rows."""

    frequencies: Matrix  # input columns x half the features

    @classmethod
    def draw(cls, columns: int, count: int) -> Self:
        """`count` features of rows with that many columns. The draw is the same every time."""
        return cls(np.random.default_rng(0).standard_normal((columns, count // 2), np.float32))

    @property
    def count(self) -> int:
        return 2 * self.frequencies.shape[1]

    def transform(self, values: np.ndarray) -> np.ndarray:
        phases = values @ self.frequencies
        features = np.empty((len(values), self.count), np.float32)
        cosines, sines = np.hsplit(features, 2)
        np.cos(phases, out=cosines)
        np.sin(phases, out=sines)
        return features
