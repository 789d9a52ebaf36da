"""What the user must be told when the labels cannot carry the promise, and what would mend it."""

import math
from typing import Any

import numpy as np

from graphken.calibrate.folds import FOLDS
from graphken.calibrate.p_values import ROUNDING, Calibration
from graphken.errors import listing


def labels_for(rate: float) -> int:
    return math.ceil(1 / rate - 1 - 1e-9)


def no_calibration(rate: float) -> str:
    return (
        f"Too few labels to flag anything: a class needs {FOLDS} to calibrate, and a rate of {rate:g} "
        f"needs {labels_for(rate)} in all. This does not mean that nothing is unknown."
    )


def coverage(calibration: Calibration, names: list[Any], degree_power: float, quieter: int, busier: int) -> list[str]:
    notes, outside = [], "outside the promise (in_promise is false)"
    if lacking := [name for place, name in enumerate(names) if place not in calibration.classes]:
        notes.append(
            f"Fewer than {FOLDS} labels can calibrate in {listing(lacking)}, so these only train. "
            f"Items closest to them are {outside}."
        )
    if degree_power:
        amount = "more" if degree_power > 0 else "fewer"
        notes.append(f"Labelled nodes have {amount} edges than the rest, so they were reweighted to match.")
    if quieter:
        notes.append(
            f"{quieter:,} nodes have fewer edges than any labelled one. They are {outside} and were not flagged, "
            "whatever their score. Label a few of them."
        )
    if busier:
        notes.append(
            f"{busier:,} nodes have more edges than any labelled one. They are {outside}, so their flags may be "
            "wrong more often. Label a few of them."
        )
    return notes


def newly_named(names: list[Any]) -> list[str]:
    note = (
        f"Items closest to {listing(names)} were not flagged, whatever their score, since the labels there are mostly "
        f"suggested ones. Flagging starts once a class has {FOLDS} labels that were picked at random."
    )
    return [note] * bool(names)


def nearly_all(flagged: int, judged: int) -> list[str]:
    note = (
        "Nearly every unlabelled item was flagged. If some are of known classes, the labelled ones differ from them in "
        "another way, such as a column that was filled in when labelling. Leave it out with --ignore."
    )
    return [note] * (flagged > max(0.9 * judged, 20))


def relabelled(count: int) -> list[str]:
    note = f"{count:,} labels differ from those that the model was fitted on, which it still follows. Fit it again."
    return [note] * bool(count)


def too_few_for_rate(
    smallest: np.ndarray, closest: np.ndarray, calibration: Calibration, rate: float, names: list[Any]
) -> list[str]:
    blocked, have = smallest > rate + ROUNDING, len(calibration.rows)
    if not blocked.any():
        return []
    if have < labels_for(rate):
        return [
            f"Too few labels to flag anything at a rate of {rate:g}: {have} calibrate, and it takes at least "
            f"{labels_for(rate)}. This does not mean that nothing is unknown."
        ]
    mends = []
    for name in np.unique(closest[blocked]):
        worst, count = np.quantile(smallest[blocked & (closest == name)], 0.9), np.sum(calibration.classes == name)
        needed = math.ceil(count * worst / (1 - worst) * (1 - rate) / rate - 1e-9)
        mends.append(f"{max(needed - count, FOLDS - count, 1)} more of {names[name]!r}")
    return [
        f"Too few labels to flag {blocked.sum():,} of the items at a rate of {rate:g}, whatever their score. "
        f"Label about {', '.join(mends[:8])}{' and so on' * (len(mends) > 8)}."
    ]


def too_few_for_fdr(p: np.ndarray, smallest: np.ndarray, have: int, rate: float) -> list[str]:
    """With no flags made: items that outscore every label could be flagged if there were more labels."""
    extreme = int(np.sum(p <= smallest + ROUNDING))
    if not extreme:
        return []
    needed = max(math.ceil(len(p) / (rate * extreme)) - 1, 2 * have)
    return [
        f"Too few labels to flag at an FDR of {rate:g}: {extreme:,} items score above all {have:,} calibration items, "
        f"and flagging them takes about {needed:,} labels. This does not mean that nothing is unknown. "
        "--false-flags needs far fewer."
    ]
