"""Weights that make a calibration set stand for the pool's known items, in class mix and in degree."""

from typing import NamedTuple

import numpy as np

from graphken.calibrate.calibration_set import CalibrationSet, ScoredItems
from graphken.calibrate.degrees import Nodes, degree_power

TYPICAL = 0.5  # An item whose p-value within its class is above this is taken as known.


class Weights(NamedTuple):
    cases: np.ndarray  # of the calibration set; they sum to 1
    items: np.ndarray  # the weight that each item would have if it were a case
    degree_power: float  # Labels were drawn as if in proportion to (1 + degree) to this power.


def calibration_weights(calibration: CalibrationSet, items: ScoredItems, pool: np.ndarray) -> Weights:
    """`pool` holds the rows of the items that the calibration set should stand for."""
    typical = _typical(calibration, items, pool)
    power = _degree_power(calibration, items, pool, typical)
    cases_by_degree = (1.0 + calibration.degrees) ** -power
    items_by_degree = (1.0 + items.degrees) ** -power
    if power:
        typical = _typical(calibration.weighted(cases_by_degree), items, pool)

    # Each class's cases together weigh as much as its share of the pool's typical items.
    class_count = len(calibration.class_names)
    class_totals = np.bincount(calibration.classes, cases_by_degree, class_count)
    has_cases = class_totals > 0
    class_sizes = 1 + np.bincount(items.closest[typical], minlength=class_count)[has_cases]
    by_class = np.full(class_count, 1 / class_totals.sum())  # the average, for a class without cases
    by_class[has_cases] = class_sizes / class_sizes.sum() / class_totals[has_cases]

    return Weights(
        cases=by_class[calibration.classes] * cases_by_degree,
        items=by_class[items.closest] * items_by_degree,
        degree_power=power,
    )


def _typical(calibration: CalibrationSet, items: ScoredItems, pool: np.ndarray) -> np.ndarray:
    """The rows of the pool that look like their closest class."""
    typical = []
    for number in np.unique(calibration.classes):
        of_class = calibration.only(calibration.classes == number)
        rows = pool[items.closest[pool] == number]
        p_within_class = of_class.p_values(items.by_fit[:, rows], of_class.weights.mean())
        typical.append(rows[p_within_class > TYPICAL])
    return np.concatenate(typical)


def _degree_power(calibration: CalibrationSet, items: ScoredItems, pool: np.ndarray, typical: np.ndarray) -> float:
    """Scores depend on degree, so the typical half of the pool is set against the typical half of the labels.

    That is blind where quiet nodes never look typical, so the whole pool is compared too. Unknown items may
    mislead it, and it counts only in the cautious direction, toward more weight on quiet nodes.
    """

    def power_between(cases: CalibrationSet, rows: np.ndarray) -> float:
        return degree_power(Nodes(cases.degrees, cases.closest), Nodes(items.degrees[rows], items.closest[rows]))

    in_lower_half = np.zeros(len(calibration), bool)
    for number in np.unique(calibration.classes):
        members = calibration.classes == number
        in_lower_half[members] = calibration.scores[members] <= np.median(calibration.scores[members])

    among_typical = power_between(calibration.only(in_lower_half), typical)
    among_all = power_between(calibration, pool)
    return max(among_typical, among_all) if among_all > 0 else among_typical
