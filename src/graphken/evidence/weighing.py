"""The one rule that makes a score from several kinds of evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Vector
from graphken.persistence.codec import StateError

Scores = Mapping[str, np.ndarray]  # by the name of the evidence


@dataclass(frozen=True, eq=False)
class WeightedSum:
    """Each kind of evidence is scaled to a standard deviation of 1, and then counts by its importance.

    Scores that have no weight here count for nothing, so a saved model is not changed by a kind that is added later.
    """

    names: list[str]
    weights: Vector

    def __post_init__(self) -> None:
        if len(self.names) != len(self.weights):
            raise StateError("the weights do not fit the kinds of evidence")

    @classmethod
    def fit(cls, scores: Scores, importance: Mapping[str, float], smallest_deviation: float = 1e-6) -> Self:
        """With fewer than two items there is no deviation, and the scores are taken as they are."""
        names = list(importance)
        table = np.array([scores[name] for name in names])
        weights = np.array([importance[name] for name in names], float)
        if table.shape[1] > 1:
            weights /= table.std(axis=1).clip(min=smallest_deviation)
        return cls(names, weights)

    def score(self, scores: Scores) -> np.ndarray:
        return self.weights @ np.array([scores[name] for name in self.names])
