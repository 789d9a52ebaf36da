"""The one decision behind the table and the summary: p-values, flags, and what can be said about them."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from graphken.calibrate import cautions
from graphken.calibrate.degrees import unrepresented
from graphken.calibrate.folds import Folds, Scored
from graphken.calibrate.p_values import ROUNDING, Calibration, held_out_p_values, p_values
from graphken.calibrate.weights import calibration_weights
from graphken.errors import InputError

DEFAULT_FALSE_FLAGS = 0.05


@dataclass(frozen=True)
class Promise:
    kind: str  # "false_flags" or "fdr"
    rate: float

    @classmethod
    def of(cls, false_flags: float | None, fdr: float | None) -> "Promise":
        if false_flags is not None and fdr is not None:
            raise InputError("Give --false-flags or --fdr, not both.")
        kind, rate = ("false_flags", false_flags) if fdr is None else ("fdr", fdr)
        rate = DEFAULT_FALSE_FLAGS if rate is None else rate
        if not isinstance(rate, Real) or not 0 < rate < 1:
            raise InputError(f"--{kind.replace('_', '-')} must lie between 0 and 1, such as 0.05 for 5%, not {rate!r}.")
        return cls(kind, float(rate))


class Decision(NamedTuple):
    p_value: np.ndarray
    unknown: np.ndarray
    in_promise: np.ndarray
    facts: dict[str, Any]
    notes: list[str]


def benjamini_hochberg(p: np.ndarray, rate: float) -> float:
    """The largest p-value that is flagged, or 0."""
    ordered = np.sort(p)
    return float(ordered[ordered <= rate * np.arange(1, len(p) + 1) / len(p) + ROUNDING].max(initial=0))


def known_share(p: np.ndarray) -> float:
    """Storey's estimate: known items have uniform p-values, and unknown ones seldom reach a half."""
    return float((1 + np.sum(p >= 0.5)) / (len(p) / 2))


def realised_range(rate: float, count: float) -> list[float]:
    """Where one run's share of false flags lies, 9 times in 10, with `count` calibration items."""
    rank = math.floor(rate * (count + 1) + 1e-6)
    return betaincinv(rank, count + 1 - rank, [0.05, 0.95]).tolist() if rank else [0.0, 0.0]


def decide(
    scored: Scored,
    folds: Folds,
    pool: np.ndarray,
    promise: Promise,
    names: list[Any],
    degrees: np.ndarray | None = None,
) -> Decision:
    """Judge the rows in `pool`. Labelled items get a p-value too, and are never flagged."""
    count, closest = len(scored.score), scored.probabilities.argmax(1)
    calibration, unknown = Calibration.of(folds, scored), np.zeros(count, bool)
    facts: dict[str, Any] = {
        promise.kind: promise.rate,
        "calibration_items": len(calibration.rows),
        "flagged": 0,
        "expected_false_flags": 0.0,
        "enough_labels": False,
    }
    if not len(calibration.rows):
        return Decision(np.ones(count), unknown, np.zeros(count, bool), facts, [cautions.no_calibration(promise.rate)])

    degrees = np.zeros(count) if degrees is None else degrees
    quieter, busier = unrepresented(degrees, calibration.rows, pool)
    in_promise = np.isin(closest, calibration.classes) & ~quieter & ~busier
    facts["outside_promise"] = int((~in_promise[pool]).sum())
    beyond, pool = (int(quieter[pool].sum()), int(busier[pool].sum())), pool[~quieter[pool]]
    weights = calibration_weights(calibration, scored, pool, degrees)
    p = p_values(calibration, weights.calibration, scored.by_fold, weights.items)
    p[folds.rows] = held_out_p_values(
        calibration, weights.calibration, scored.score[folds.rows], weights.items[folds.rows], folds.calibrates
    )
    # No weighting can make n items give more than 1 / (n + 1) of evidence.
    floor = 1 / (len(calibration.rows) + 1)
    p = np.maximum(p, floor)
    named: Any = [] if folds.suggested is None else np.setdiff1d(folds.classes[folds.suggested], calibration.classes)
    # Suggested labels are a class's most typical items, so beside them its ordinary ones would look unfamiliar.
    p[np.isin(closest, named)] = 1
    p[quieter] = 1  # With few edges a known node looks unfamiliar too, and no labelled one shows by how much.
    facts["degree_power"] = weights.degree_power
    notes = cautions.coverage(calibration, names, weights.degree_power, *beyond)
    notes += cautions.newly_named([names[place] for place in named])
    if not len(pool):
        return Decision(p, unknown, in_promise, facts, notes or ["Every item is labelled: nothing to flag."])

    known, effective = known_share(p[pool]), 1 / np.sum(weights.calibration**2)
    threshold = promise.rate if promise.kind == "false_flags" else benjamini_hochberg(p[pool], promise.rate / known)
    unknown[pool] = p[pool] <= threshold + ROUNDING
    margin = 1.645 * known * math.sqrt(1 / effective + 1 / (known * len(pool)))
    smallest = np.maximum(weights.items[pool] / (1 + weights.items[pool]), floor)
    if promise.kind == "false_flags":
        shortfall = cautions.too_few_for_rate(smallest, closest[pool], calibration, promise.rate, names)
        facts["false_flags_range"] = realised_range(promise.rate, effective)
    else:
        shortfall = (
            [] if unknown.any() else cautions.too_few_for_fdr(p[pool], smallest, len(calibration.rows), promise.rate)
        )
    facts |= {
        "flagged": int(unknown.sum()),
        "p_value_threshold": threshold,
        "expected_false_flags": min(threshold * min(known, 1) * len(pool), float(unknown.sum())),
        "unknown_share": max(1 - known, 0.0),
        "unknown_share_range": (max(1 - known, 0) + np.array([-margin, margin])).clip(0, 1).tolist(),
        "enough_labels": not shortfall,
    }
    return Decision(p, unknown, in_promise, facts, shortfall + notes)
