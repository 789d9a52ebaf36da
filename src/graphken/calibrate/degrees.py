"""People label what they happen to look at, which is often the busy nodes. Find out whether they did."""

import numpy as np

EVIDENCE = 2.0  # standard errors by which the labels' degrees must differ before they are reweighted
MISSED = 6.0  # labels that a range of degrees should have drawn; drawing none happens by chance 1 time in 400


def unrepresented(degrees: np.ndarray, labelled: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes with fewer edges than any labelled one, and those with more, where chance cannot explain it."""
    sides = degrees < degrees[labelled].min(), degrees > degrees[labelled].max()
    quieter, busier = (side & (side[pool].sum() * len(labelled) > MISSED * len(pool)) for side in sides)
    return quieter, busier


def degree_power(degrees: np.ndarray, labelled: np.ndarray, others: np.ndarray, closest: np.ndarray) -> float:
    """Labels look drawn from `others` in proportion to (1 + degree) to this power, within each closest class."""
    size, groups = np.log1p(degrees), []
    for name in np.unique(closest[labelled]):
        drawn = size[labelled[closest[labelled] == name]]
        groups.append((drawn, np.append(size[others[closest[others] == name]], drawn)))

    def gap_and_variance(power: float) -> tuple[float, float]:
        gap = variance = 0.0
        for drawn, everyone in groups:
            chance = np.exp(power * (everyone - everyone.mean()))
            mean = np.average(everyone, weights=chance)
            gap += (drawn - mean).sum()
            variance += len(drawn) * np.average((everyone - mean) ** 2, weights=chance)
        return gap, variance

    gap, variance = gap_and_variance(0.0)
    if abs(gap) <= EVIDENCE * np.sqrt(variance) + 1e-9:
        return 0.0
    power = 0.0
    for _ in range(12):  # Newton's method on the likelihood, with short steps.
        power = float(np.clip(power + np.clip(gap / (variance + 1e-9), -0.5, 0.5), -3, 3))
        gap, variance = gap_and_variance(power)
    return power
