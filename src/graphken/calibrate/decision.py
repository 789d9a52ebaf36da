"""The one decision behind the table and the summary of all three jobs: p-values, flags, and what is known of them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from graphken.calibrate import cautions
from graphken.calibrate.calibration_set import ROUNDING, CalibrationSet, ScoredItems
from graphken.calibrate.cautions import Examples
from graphken.calibrate.degrees import unrepresented
from graphken.calibrate.promise import Promise, realised_range
from graphken.calibrate.unknown_share import known_share, unknown_share_range
from graphken.calibrate.weights import calibration_weights


@dataclass(frozen=True, kw_only=True)
class FlagFacts:
    """What the summary says of the flags. A fact that does not apply to a run is None."""

    false_flags: float | None = None
    fdr: float | None = None
    calibration_items: int
    flagged: int
    expected_false_flags: float
    enough_labels: bool
    outside_promise: int | None = None
    degree_power: float | None = None
    false_flags_range: list[float] | None = None
    p_value_threshold: float | None = None
    unknown_share: float | None = None
    unknown_share_range: list[float] | None = None


class Decision(NamedTuple):
    p_value: np.ndarray
    unknown: np.ndarray
    in_promise: np.ndarray
    facts: FlagFacts
    notes: list[str]


def decide(calibration: CalibrationSet, items: ScoredItems, promise: Promise, examples: Examples) -> Decision:
    """Every item gets a p-value, and the judged ones are flagged by it."""
    no_items = np.zeros(len(items), bool)
    facts = FlagFacts(
        false_flags=promise.rate if promise.kind == "false_flags" else None,
        fdr=promise.rate if promise.kind == "fdr" else None,
        calibration_items=len(calibration),
        flagged=0,
        expected_false_flags=0.0,
        enough_labels=False,
    )
    if not len(calibration):
        notes = [cautions.no_calibration(promise.rate, examples)]
        return Decision(np.ones(len(items)), no_items, no_items, facts, notes)

    # Whom the calibration set stands for.
    quieter, busier = unrepresented(items.degrees, calibration.degrees, items.judged)
    in_promise = np.isin(items.closest, calibration.classes) & ~quieter & ~busier
    pool = np.flatnonzero(items.judged & ~quieter)
    weights = calibration_weights(calibration, items, pool)
    calibration = calibration.weighted(weights.cases)
    facts = replace(facts, outside_promise=int(np.sum(items.judged & ~in_promise)), degree_power=weights.degree_power)
    notes = cautions.coverage(
        calibration,
        weights.degree_power,
        quieter=int(quieter[items.judged].sum()),
        busier=int(busier[items.judged].sum()),
    )

    # The p-values. An item that is itself a case is in the count already.
    p_values = calibration.p_values(items.by_fit, np.where(items.calibrates, 0, weights.items))
    # No weighting can make n cases give more evidence than 1 / (n + 1).
    floor = 1 / (len(calibration) + 1)
    p_values = np.maximum(p_values, floor)
    # Suggested labels are a class's most typical items, so beside them its ordinary ones would look unfamiliar.
    p_values[np.isin(items.closest, calibration.suggested_classes)] = 1
    # With few edges a known node looks unfamiliar too, and no labelled one shows by how much.
    p_values[quieter] = 1
    if not len(pool):
        return Decision(p_values, no_items, in_promise, facts, notes or ["Every item is labelled: nothing to flag."])

    # The flags.
    known = known_share(p_values[pool])
    threshold = promise.threshold(p_values[pool], known)
    unknown = np.zeros(len(items), bool)
    unknown[pool] = p_values[pool] <= threshold + ROUNDING
    flagged = int(unknown.sum())

    # Whether more cases would have allowed more flags.
    smallest_p = np.maximum(weights.items[pool] / (1 + weights.items[pool]), floor)
    shortfall = []
    if promise.kind == "false_flags":
        shortfall = cautions.too_few_for_rate(calibration, smallest_p, items.closest[pool], promise.rate, examples)
        facts = replace(facts, false_flags_range=realised_range(promise.rate, calibration.effective_size))
    elif not flagged:
        shortfall = cautions.too_few_for_fdr(calibration, smallest_p, p_values[pool], promise.rate, examples)

    facts = replace(
        facts,
        flagged=flagged,
        p_value_threshold=threshold,
        expected_false_flags=min(threshold * min(known, 1) * len(pool), float(flagged)),
        unknown_share=max(1 - known, 0.0),
        unknown_share_range=unknown_share_range(known, calibration.effective_size, len(pool)),
        enough_labels=not shortfall,
    )
    return Decision(p_values, unknown, in_promise, facts, shortfall + notes)
