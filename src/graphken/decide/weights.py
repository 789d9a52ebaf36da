"""Weights that make the calibration items stand for the pool's known items, in class mix and in degree."""

from typing import NamedTuple

import numpy as np

from graphken.decide.folds import Scored
from graphken.decide.p_values import Calibration, p_values

TYPICAL = 0.5  # An item whose p-value within its class is above this is taken as known.
EVIDENCE = 2.0  # standard errors by which the labels' degrees must differ before they are reweighted


class Weights(NamedTuple):
    calibration: np.ndarray  # they sum to 1
    items: np.ndarray  # the weight that each item would have if it were labelled
    degree_power: float  # labels were drawn as if in proportion to (1 + degree) to this power


def calibration_weights(
    calibration: Calibration, scored: Scored, pool: np.ndarray, degrees: np.ndarray | None
) -> Weights:
    closest, class_count = scored.probabilities.argmax(1), scored.probabilities.shape[1]
    size = np.zeros(len(closest)) if degrees is None else np.log1p(degrees)
    flat = np.ones(len(calibration.rows))
    typical = _typical(calibration, flat, scored.by_fold, pool, closest)
    power = _degree_power(calibration, size, typical, closest)
    tilt = np.exp(-power * (size - size.mean()))
    if power:
        typical = _typical(calibration, tilt[calibration.rows], scored.by_fold, pool, closest)
    totals = np.bincount(calibration.classes, tilt[calibration.rows], class_count)
    shares = (1 + np.bincount(closest[typical], minlength=class_count)) * (totals > 0)
    # A class with no calibration items has no estimate of its own, and takes the average weight.
    by_class = np.where(totals > 0, shares / shares.sum() / np.maximum(totals, 1e-300), 1 / totals.sum())
    return Weights(by_class[calibration.classes] * tilt[calibration.rows], by_class[closest] * tilt, power)


def _typical(
    calibration: Calibration, weights: np.ndarray, by_fold: np.ndarray, pool: np.ndarray, closest: np.ndarray
) -> np.ndarray:
    """The rows of the pool that look like their closest class."""
    found = []
    for name in np.unique(calibration.classes):
        members, rows = calibration.classes == name, pool[closest[pool] == name]
        within = p_values(calibration.only(members), weights[members], by_fold[:, rows], weights[members].mean())
        found.append(rows[within > TYPICAL])
    return np.concatenate(found)


def _degree_power(calibration: Calibration, size: np.ndarray, typical: np.ndarray, closest: np.ndarray) -> float:
    """The power of the degree that turns the pool's known items into the labelled ones, class by class.

    Scores depend on degree, so the typical half of the pool is set against the typical half of the labels.
    """
    groups = []
    for name in np.unique(calibration.classes):
        members = calibration.only(calibration.classes == name)
        labelled = size[members.rows[members.scores <= np.median(members.scores)]]
        groups.append((labelled, np.append(size[typical[closest[typical] == name]], labelled)))

    def gap_and_variance(power: float) -> tuple[float, float]:
        gap = variance = 0.0
        for labelled, everyone in groups:
            chance = np.exp(power * (everyone - everyone.mean()))
            mean = np.average(everyone, weights=chance)
            gap += (labelled - mean).sum()
            variance += len(labelled) * np.average((everyone - mean) ** 2, weights=chance)
        return gap, variance

    gap, variance = gap_and_variance(0.0)
    if abs(gap) <= EVIDENCE * np.sqrt(variance) + 1e-9:
        return 0.0
    power = 0.0
    for _ in range(12):  # Newton's method on the likelihood, with short steps.
        power = float(np.clip(power + np.clip(gap / (variance + 1e-9), -0.5, 0.5), -3, 3))
        gap, variance = gap_and_variance(power)
    return power
