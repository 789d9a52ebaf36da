"""Cross-fitted, weighted conformal p-values."""

from typing import NamedTuple

import numpy as np

from graphken.calibrate.folds import Folds, Scored

ROUNDING = 1e-12  # so that 1/20, summed from weights, still passes a rate of 0.05


class Calibration(NamedTuple):
    """The calibration items, each scored by the fit that did not see it."""

    rows: np.ndarray
    classes: np.ndarray
    fold: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, folds: Folds, scored: Scored) -> "Calibration":
        rows, classes, fold = (values[folds.calibrates] for values in (folds.rows, folds.classes, folds.fold))
        return cls(rows, classes, fold, scored.by_fold[fold, rows])

    def only(self, kept: np.ndarray) -> "Calibration":
        return Calibration(*(values[kept] for values in self))


def weight_at_least(scores: np.ndarray, weights: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, the total weight of the scores that reach it."""
    order = np.argsort(scores)
    tails = np.append(np.cumsum(weights[order][::-1])[::-1], 0.0)
    return tails[np.searchsorted(scores[order], thresholds, side="left")]


def p_values(calibration: Calibration, weights: np.ndarray, by_fold: np.ndarray, own: np.ndarray | float) -> np.ndarray:
    """(own weight + weight of the calibration items that score as high, each under its fold's fit) / all weight.

    With equal weights this is (1 + count) / (n + 1).
    """
    reached = np.zeros(by_fold.shape[1])
    for fold, scores in enumerate(by_fold):
        held_out = calibration.fold == fold
        reached += weight_at_least(calibration.scores[held_out], weights[held_out], scores)
    return np.minimum((own + reached) / (own + weights.sum()), 1)


def held_out_p_values(
    calibration: Calibration, weights: np.ndarray, scores: np.ndarray, own: np.ndarray, calibrates: np.ndarray
) -> np.ndarray:
    """For labelled items, which have one honest score each. One that calibrates is already in the count."""
    extra = np.where(calibrates, 0, own)
    return np.minimum((extra + weight_at_least(calibration.scores, weights, scores)) / (extra + weights.sum()), 1)
