"""People label what they happen to look at, which is often the busy nodes. Find out whether they did."""

from typing import NamedTuple

import numpy as np

CLEAR_BIAS = 2.0  # standard errors by which the labels' degrees must differ before they are reweighted
MISSED_LABELS = 6.0  # that a range of degrees should have drawn; drawing none happens by chance 1 time in 400

NEWTON_STEPS = 12
LONGEST_STEP = 0.5
LARGEST_POWER = 3  # beyond it a few labels would carry all the weight


class Unrepresented(NamedTuple):
    """Masks of the nodes whose degree lies outside the labels' range, where chance cannot explain it."""

    quieter: np.ndarray
    busier: np.ndarray


class Nodes(NamedTuple):
    degrees: np.ndarray
    closest: np.ndarray  # each one's likeliest class


def unrepresented(degrees: np.ndarray, label_degrees: np.ndarray, pool: np.ndarray) -> Unrepresented:
    """`pool` is a mask of the nodes that the labels should stand for."""

    def if_beyond_chance(outside: np.ndarray) -> np.ndarray:
        labels_expected = outside[pool].sum() * len(label_degrees) / max(pool.sum(), 1)
        return outside & (labels_expected > MISSED_LABELS)

    return Unrepresented(
        quieter=if_beyond_chance(degrees < label_degrees.min()),
        busier=if_beyond_chance(degrees > label_degrees.max()),
    )


def degree_power(labelled: Nodes, others: Nodes) -> float:
    """The labels look drawn in proportion to (1 + degree) to this power, within each closest class.

    It is the maximum-likelihood estimate, or 0 if a score test cannot tell it from 0.
    """
    strata = []
    for closest in np.unique(labelled.closest):
        drawn = np.log1p(labelled.degrees[labelled.closest == closest])
        not_drawn = np.log1p(others.degrees[others.closest == closest])
        strata.append((drawn, np.append(not_drawn, drawn)))

    def slope_and_curvature(power: float) -> tuple[float, float]:
        slope = 0.0
        curvature = 0.0
        for drawn, everyone in strata:
            propensity = np.exp(power * (everyone - everyone.mean()))
            expected = np.average(everyone, weights=propensity)
            slope += (drawn - expected).sum()
            curvature += len(drawn) * np.average((everyone - expected) ** 2, weights=propensity)
        return slope, curvature

    slope, curvature = slope_and_curvature(0.0)
    if abs(slope) <= CLEAR_BIAS * np.sqrt(curvature) + 1e-9:
        return 0.0
    power = 0.0
    for _ in range(NEWTON_STEPS):
        step = np.clip(slope / (curvature + 1e-9), -LONGEST_STEP, LONGEST_STEP)
        power = float(np.clip(power + step, -LARGEST_POWER, LARGEST_POWER))
        slope, curvature = slope_and_curvature(power)
    return power
