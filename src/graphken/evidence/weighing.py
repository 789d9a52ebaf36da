"""The one rule that makes a score from several kinds of evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from graphken.arrays import Vector
from graphken.persistence.codec import StateError

Scores = Mapping[str, np.ndarray]  # by the name of the evidence

# In `learned`. The weights are log-odds of being unknown for each standard deviation of a score.
PRIOR_SCALE = 4.0  # of the prior's whole score
PRIOR_PRECISION = 10.0  # of each weight; a few dozen labels then move it little, and thousands decide it
TYPICAL_LOG_ODDS = -4.0  # of an average item
OFFSET_PRECISION = 0.05
LEAST_KNOWN = 1e-3  # Some labels are wrong, so no item is surely unknown.
NEWTON_STEPS = 20
LONGEST_STEP = 1.0
ROUNDING_NOISE = 1e-5  # A score that varies less says nothing.
NEGLIGIBLE = 0.02  # of all the weight; such a kind is not worth working out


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

    @classmethod
    def learned(cls, of_pool: Scores, of_labels: Scores, label_weights: np.ndarray, prior: Mapping[str, float]) -> Self:
        """The weights under which labels are rare where the score is high, drawn toward a prior importance.

        The pool is known items and unknown ones, and labels are a sample of the known. So the score that best tells
        the pool from held-out labels is the best at finding the unknown, and learning it needs no unknown label.
        """
        names = [name for name in prior if of_pool[name].std() > ROUNDING_NOISE]
        if not names:  # All items are alike.
            return cls([next(iter(prior))], np.zeros(1))
        pool = np.column_stack([of_pool[name] for name in names]).astype(float)
        labelled = np.column_stack([of_labels[name] for name in names]).astype(float)
        mean = pool.mean(axis=0)
        deviation = pool.std(axis=0)
        pool = (pool - mean) / deviation
        labelled = (labelled - mean) / deviation
        start = np.array([prior[name] for name in names], float)
        start *= PRIOR_SCALE / max((pool @ start).std(), 1e-6)
        weights = _most_probable_weights(pool, labelled, label_weights, start)
        kept = np.flatnonzero(weights >= NEGLIGIBLE * weights.sum())
        return cls([names[place] for place in kept], weights[kept] / deviation[kept])

    def score(self, scores: Scores) -> np.ndarray:
        return self.weights @ np.array([scores[name] for name in self.names])


def _most_probable_weights(
    pool: np.ndarray, labelled: np.ndarray, label_weights: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Fisher scoring, with no weight below 0.

    An item is known with probability 1 - sigmoid(weights . scores + offset), and labels fall on the pool in proportion
    to that.
    """
    pool = np.column_stack([pool, np.ones(len(pool))])
    labelled = np.column_stack([labelled, np.ones(len(labelled))])
    prior = np.append(prior, TYPICAL_LOG_ODDS)
    precision = np.append(np.full(len(prior) - 1, PRIOR_PRECISION), OFFSET_PRECISION)
    lowest = np.append(np.zeros(len(prior) - 1), -np.inf)

    def known_and_slope(scores: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of being known, and the gradient of its log."""
        unknown = expit(scores @ parameters)
        known = 1 - unknown + LEAST_KNOWN
        return known, -(unknown * (1 - unknown) / known)[:, None] * scores

    parameters = prior.copy()
    for step_number in range(NEWTON_STEPS):
        known, pool_slopes = known_and_slope(pool, parameters)
        chances = known / known.sum()
        expected = chances @ pool_slopes
        slope = label_weights @ (known_and_slope(labelled, parameters)[1] - expected) - precision * (parameters - prior)
        centred = pool_slopes - expected
        curvature = label_weights.sum() * (centred.T * chances) @ centred + np.diag(precision)
        free = np.flatnonzero((parameters > lowest) | (slope > 0))
        step = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        longest = LONGEST_STEP * (1 - step_number / NEWTON_STEPS)  # The steps shrink, so that they settle.
        parameters[free] += step * min(1, longest / max(np.abs(step).max(), 1e-12))
        parameters = np.maximum(parameters, lowest)
    return parameters[:-1]
