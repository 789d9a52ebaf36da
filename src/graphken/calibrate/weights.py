"""Weights that make the calibration items stand for the pool's known items, in class mix and in degree."""

from typing import NamedTuple

import numpy as np

from graphken.calibrate.degrees import degree_power
from graphken.calibrate.folds import Scored
from graphken.calibrate.p_values import Calibration, p_values

TYPICAL = 0.5  # An item whose p-value within its class is above this is taken as known.


class Weights(NamedTuple):
    calibration: np.ndarray  # they sum to 1
    items: np.ndarray  # the weight that each item would have if it were labelled
    degree_power: float  # labels were drawn as if in proportion to (1 + degree) to this power


def calibration_weights(calibration: Calibration, scored: Scored, pool: np.ndarray, degrees: np.ndarray) -> Weights:
    closest, class_count = scored.probabilities.argmax(1), scored.probabilities.shape[1]
    flat = np.ones(len(calibration.rows))
    typical = _typical(calibration, flat, scored.by_fold, pool, closest)
    power = _degree_power(calibration, degrees, pool, typical, closest)
    tilt = (1.0 + degrees) ** -power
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


def _degree_power(
    calibration: Calibration, degrees: np.ndarray, pool: np.ndarray, typical: np.ndarray, closest: np.ndarray
) -> float:
    """Scores depend on degree, so the typical half of the pool is set against the typical half of the labels.

    That is blind where quiet nodes never look typical, so the whole pool is compared too. Unknown items may
    mislead it, and it counts only in the cautious direction, toward more weight on quiet nodes.
    """
    medians = {name: np.median(calibration.scores[calibration.classes == name]) for name in set(calibration.classes)}
    low = calibration.scores <= [medians[name] for name in calibration.classes]
    among_typical = degree_power(degrees, calibration.rows[low], typical, closest)
    among_all = degree_power(degrees, calibration.rows, pool, closest)
    return max(among_typical, among_all) if among_all > 0 else among_typical
