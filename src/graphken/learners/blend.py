"""Stacking: class probabilities from several learners, by a logistic regression on their held-out outputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from graphken.arrays import Vector

Outputs = Mapping[str, np.ndarray]  # by learner: items x classes

MOST_CELLS = 2**17  # labels x classes that the weights are fitted to; they are only a handful
NEWTON_STEPS = 15
LONGEST_STEP = 1.0
PRIOR_PRECISION = 1.0  # of each weight, since a few labels choose among learners by luck
FIRST_PRECISION = 0.1  # The first learner is held back less, so it leads while labels are few.
NEGLIGIBLE = 0.03  # of all the weight; such a learner is not worth running
TIE_BREAKING = 1e-3


@dataclass(frozen=True, eq=False)
class Blend:
    """A class's logit is the weighted sum of the learners' outputs, plus a multiple of the log of its labels' count.

    A free bias for each class would be worse: a class with one label is never predicted while that label is held out,
    and its bias would rise until other items went to it.
    """

    weights: dict[str, float]
    bias: Vector
    shares: dict[str, float]  # of the logits' spread, by learner

    @classmethod
    def fit(cls, held_out: Outputs, classes: np.ndarray, rng: np.random.Generator) -> Self:
        counts = np.bincount(classes)
        log_counts = np.log(counts / counts.mean())
        rows = rng.permutation(len(classes))[: max(MOST_CELLS // len(counts), 1)]
        # A class's only label cannot be held out, so it counts only if no two classes have more.
        if np.sum(counts > 1) > 1:
            rows = rows[counts[classes[rows]] > 1]

        terms = np.array([outputs[rows] for outputs in held_out.values()], float)
        terms -= terms.mean(axis=2, keepdims=True)
        spreads = np.sqrt(np.square(terms).sum(axis=2).mean(axis=1)).clip(min=1e-6)
        terms /= spreads[:, None, None]
        weights = _logistic(np.concatenate([terms, np.broadcast_to(log_counts, (1, *terms.shape[1:]))]), classes[rows])

        *of_learners, of_counts = weights
        if not any(of_learners):  # No learner beats chance. The first still breaks the ties.
            of_learners[0] = TIE_BREAKING
        total = sum(of_learners)
        kept = [place for place, weight in enumerate(of_learners) if weight >= NEGLIGIBLE * total]
        names = list(held_out)
        return cls(
            weights={names[place]: float(of_learners[place] / spreads[place]) for place in kept},
            bias=of_counts * log_counts,
            shares={names[place]: float(of_learners[place] / total) for place in kept},
        )

    def logits(self, by_learner: Outputs) -> np.ndarray:
        terms = (np.float32(weight) * by_learner[name] for name, weight in self.weights.items())
        return sum(terms, self.bias.astype(np.float32))


def _logistic(terms: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Newton's method for a weight on each of `terms` (terms x labels x classes). Only the last may be below 0."""
    precision = np.full(len(terms), PRIOR_PRECISION)
    precision[0] = FIRST_PRECISION
    lowest = np.append(np.zeros(len(terms) - 1), -np.inf)
    observed = terms[:, np.arange(len(classes)), classes].sum(axis=1)
    flat = terms.reshape(len(terms), -1)
    weights = np.eye(len(terms))[0]
    for _ in range(NEWTON_STEPS):
        probabilities = softmax(np.tensordot(weights, terms, 1), axis=1)
        expected = np.einsum("tlc,lc->tl", terms, probabilities)
        slope = observed - expected.sum(axis=1) - precision * weights
        curvature = (flat * probabilities.ravel()) @ flat.T - expected @ expected.T + np.diag(precision)
        free = np.flatnonzero((weights > lowest) | (slope > 0))
        step = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        weights[free] += step * min(1, LONGEST_STEP / max(np.abs(step).max(), 1e-12))
        weights = np.maximum(weights, lowest)
    return weights
