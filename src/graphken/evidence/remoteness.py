"""One score from the three distances to the known points: a point is unfamiliar if it is far in any sense."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logsumexp

from graphken.arrays import Vector
from graphken.evidence.nearest_known import SENSES, Nearness
from graphken.persistence.codec import StateError

HANDICAPS = (0.0, 1.5, 2.0)  # The other two distances speak only when they stand out by this many deviations more.
SHARPNESS = 2  # The higher, the nearer the soft maximum lies to the maximum.
SMALLEST_DEVIATION = 0.05  # of the logarithm of a distance, for known points that are all equally far apart
SMALLEST_VARIANCE_LEFT = 0.01  # the share that remains once a known point is left out


@dataclass(frozen=True, eq=False)
class Remoteness:
    mean: Vector  # of the known points' distances in each sense
    deviation: Vector
    shares: Vector  # of the known items that each distinct known point stands for
    smallest_variance_left: float
    handicaps: list[float]
    sharpness: float

    def __post_init__(self) -> None:
        if not len(self.mean) == len(self.deviation) == len(self.handicaps) == len(SENSES):
            raise StateError("there is not one scale for each kind of distance")

    @classmethod
    def fit(cls, known: Nearness, shares: np.ndarray) -> Self:
        return cls(
            mean=known.distances.mean(axis=0),
            deviation=known.distances.std(axis=0).clip(min=SMALLEST_DEVIATION),
            shares=shares,
            smallest_variance_left=SMALLEST_VARIANCE_LEFT,
            handicaps=list(HANDICAPS),
            sharpness=SHARPNESS,
        )

    def z_scores(self, nearness: Nearness) -> np.ndarray:
        """A known point helped to set the mean and the deviation, so it gets its z-score among the others."""
        z_scores = (nearness.distances - self.mean) / self.deviation
        is_known = nearness.copy >= 0
        share = self.shares[nearness.copy[is_known], None]
        variance_left = 1 - share - share * z_scores[is_known] ** 2
        z_scores[is_known] /= np.sqrt(variance_left.clip(min=self.smallest_variance_left))
        return z_scores

    def score(self, z_scores: np.ndarray) -> np.ndarray:
        """Their soft maximum."""
        handicapped = z_scores - np.array(self.handicaps)
        return (logsumexp(self.sharpness * handicapped, axis=1) / self.sharpness).astype(np.float32)
