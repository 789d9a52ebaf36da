"""What the user must be told when the calibration set cannot carry the promise, and what would mend it."""

import math
from typing import NamedTuple

import numpy as np

from graphken.calibrate.calibration_set import ROUNDING, CalibrationSet
from graphken.calibrate.folds import FOLDS
from graphken.calibrate.promise import cases_needed
from graphken.errors import listing

NOT_PROOF = "This does not mean that nothing is unknown."
OUTSIDE = "outside the promise (in_promise is false)"
MOST_CLASSES_NAMED = 8
SHARE_TO_MEND = 0.9  # of a class's items that the labels asked for would let us flag


class Examples(NamedTuple):
    """How a job's messages speak of the known items that calibrate."""

    plural: str
    counted: str  # a number of them
    none_calibrate: str  # why none does, and how many would do


LABELS = Examples(
    plural="labels",
    counted="{count}",
    none_calibrate=f"a class needs {FOLDS} to calibrate, and a rate of {{rate:g}} needs {{needed}} in all",
)
KNOWN_GRAPHS = Examples(
    plural="known graphs",
    counted="{count} distinct ones",
    none_calibrate="none calibrates, and a rate of {rate:g} needs {needed} distinct ones",
)


def no_calibration(rate: float, examples: Examples) -> str:
    reason = examples.none_calibrate.format(rate=rate, needed=cases_needed(rate))
    return f"Too few {examples.plural} to flag anything: {reason}. {NOT_PROOF}"


def coverage(calibration: CalibrationSet, degree_power: float, quieter: int, busier: int) -> list[str]:
    """Notes on the items that the labels do not stand for, or stand for only once reweighted."""
    notes = []
    names = calibration.class_names
    if lacking := [name for number, name in enumerate(names) if number not in calibration.classes]:
        notes.append(
            f"Fewer than {FOLDS} labels can calibrate in {listing(lacking)}, so these only train. "
            f"Items closest to them are {OUTSIDE}."
        )
    if degree_power:
        amount = "more" if degree_power > 0 else "fewer"
        notes.append(f"Labelled nodes have {amount} edges than the rest, so they were reweighted to match.")
    if quieter:
        notes.append(
            f"{quieter:,} nodes have fewer edges than any labelled one. They are {OUTSIDE} and were not flagged, "
            "whatever their score. Label a few of them."
        )
    if busier:
        notes.append(
            f"{busier:,} nodes have more edges than any labelled one. They are {OUTSIDE}, so their flags may be "
            "wrong more often. Label a few of them."
        )
    if suggested := [names[number] for number in calibration.suggested_classes]:
        notes.append(
            f"Items closest to {listing(suggested)} were not flagged, whatever their score, since the labels there "
            f"are mostly suggested ones. Flagging starts once a class has {FOLDS} labels that were picked at random."
        )
    return notes


def too_few_for_rate(
    calibration: CalibrationSet, smallest_p: np.ndarray, closest: np.ndarray, rate: float, examples: Examples
) -> list[str]:
    """`smallest_p` is the p-value that each judged item would have with the highest possible score."""
    blocked = smallest_p > rate + ROUNDING
    if not blocked.any():
        return []
    if len(calibration) < cases_needed(rate):
        have = examples.counted.format(count=len(calibration))
        return [
            f"Too few {examples.plural} to flag anything at a rate of {rate:g}: {have} calibrate, and it takes at "
            f"least {cases_needed(rate)}. {NOT_PROOF}"
        ]
    mends = []
    for number in np.unique(closest[blocked]):
        have_now = int(np.sum(calibration.classes == number))
        more = _labels_to_add(have_now, np.quantile(smallest_p[blocked & (closest == number)], SHARE_TO_MEND), rate)
        mends.append(f"{more} more of {calibration.class_names[number]!r}")
    and_so_on = " and so on" if len(mends) > MOST_CLASSES_NAMED else ""
    return [
        f"Too few {examples.plural} to flag {blocked.sum():,} of the items at a rate of {rate:g}, whatever their "
        f"score. Label about {', '.join(mends[:MOST_CLASSES_NAMED])}{and_so_on}."
    ]


def _labels_to_add(have: int, smallest_p: float, rate: float) -> int:
    """A class's weight is shared among its labels, and the smallest p-value is weight / (1 + weight)."""
    weight = smallest_p / (1 - smallest_p)
    weight_wanted = rate / (1 - rate)
    needed = math.ceil(have * weight / weight_wanted - 1e-9)
    return max(needed - have, FOLDS - have, 1)


def too_few_for_fdr(
    calibration: CalibrationSet, smallest_p: np.ndarray, p_values: np.ndarray, rate: float, examples: Examples
) -> list[str]:
    """With no flags made: items that outscore every case could be flagged if there were more cases."""
    extreme = int(np.sum(p_values <= smallest_p + ROUNDING))
    if not extreme:
        return []
    # Benjamini-Hochberg flags k of m items only if 1 / (n + 1) <= rate * k / m.
    needed = max(math.ceil(len(p_values) / (rate * extreme)) - 1, 2 * len(calibration))
    return [
        f"Too few {examples.plural} to flag at an FDR of {rate:g}: {extreme:,} items score above all "
        f"{len(calibration):,} calibration items, and flagging them takes about {needed:,} {examples.plural}. "
        f"{NOT_PROOF} --false-flags needs far fewer."
    ]
