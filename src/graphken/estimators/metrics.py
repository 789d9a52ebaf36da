"""Measures of answers against true labels."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score, roc_curve

from graphken.core.labels import UNKNOWN
from graphken.errors import InputError
from graphken.results.result import Result

# `fpr_at_95` is read at the first threshold that finds this share of the unknown items.
TRUE_POSITIVE_RATE = 0.95
NO_CLASSES = "(none)"  # names a run in which every tested item is of a known class

# The measures that are averaged, with their headings.
TITLES = {
    "accuracy": "Accuracy",
    "auroc": "AUROC",
    "aupr": "AUPR",
    "fpr_at_95": "FPR at 95% TPR",
    "joint_f1": "Joint F1",
    "false_flags": "False flags",
    "unknowns_found": "Unknowns found",
}
CLASS_COLUMNS = ["class", "tested", "precision", "recall", "average_precision", "top", "top_precision"]


class Answered(NamedTuple):
    """The tested items of one run, as a model or the baseline answered them. Classes are given as text."""

    true_class: np.ndarray
    classes: list[str]  # the known ones
    closest: np.ndarray
    probabilities: np.ndarray  # a column per known class
    score: np.ndarray

    @property
    def is_known(self) -> np.ndarray:
        return np.isin(self.true_class, self.classes)


def tested_items(result: Result, truth: np.ndarray) -> np.ndarray:
    """Marks the unlabelled items that have a score and a true label."""
    is_unlabelled = result.table["given"].isna().to_numpy()
    has_score = result.table["score"].notna().to_numpy()
    is_tested = is_unlabelled & has_score & pd.notna(truth)
    if not is_tested.any():
        raise InputError("There is nothing to test on: no unlabelled item has a true label.")
    return is_tested


def measures(result: Result, truth: np.ndarray) -> dict[str, Any]:
    """Judge a result on its unlabelled items that have a true label, giving one row of an `Evaluation`.

    `truth` holds the true class of each row of the result, or None where there is none.
    """
    is_tested = tested_items(result, truth)
    tested = result.table[is_tested]
    true_class = truth[is_tested].astype(str)
    is_known = np.isin(true_class, list(result.summary["classes"]))
    is_unknown = ~is_known
    is_flagged = tested["unknown"].to_numpy()
    closest_is_right = tested["closest"].to_numpy().astype(str) == true_class
    right_prediction = np.where(is_unknown, UNKNOWN, true_class)
    prediction = tested["prediction"].to_numpy().astype(str)

    return {
        "unknown_classes": ", ".join(np.unique(true_class[is_unknown])) or NO_CLASSES,
        "known_tested": int(is_known.sum()),
        "unknown_tested": int(is_unknown.sum()),
        "accuracy": _accuracy(closest_is_right[is_known], len(result.summary["classes"])),
        **ranking_metrics(is_unknown, tested["score"].to_numpy()),
        "joint_f1": _weighted_f1(right_prediction, prediction),
        "false_flags": _share(is_flagged[is_known]),
        "unknowns_found": _share(is_flagged[is_unknown]),
        # With no flags there is no false discovery.
        "fdr": _share(is_known[is_flagged]) or 0.0,
    }


def measures_without_flags(answered: Answered) -> dict[str, float | None]:
    is_known = answered.is_known
    closest_is_right = answered.closest == answered.true_class
    accuracy = _accuracy(closest_is_right[is_known], len(answered.classes))
    return {"accuracy": accuracy, **ranking_metrics(~is_known, answered.score)}


def class_measures(answered: Answered, top: int | None) -> list[dict[str, Any]]:
    """A row per known class, judged like accuracy among the items of known classes. A single class has no row."""
    if len(answered.classes) == 1:
        return []
    is_known = answered.is_known
    true_class = answered.true_class[is_known]
    closest = answered.closest[is_known]
    rows = []
    for name, probability in zip(answered.classes, answered.probabilities[is_known].T, strict=True):
        is_member = true_class == name
        is_chosen = closest == name
        can_rank = _has_both_kinds(is_member)
        rows.append(
            {
                "class": name,
                "tested": int(is_member.sum()),
                "precision": _share(is_member[is_chosen]),
                "recall": _share(is_chosen[is_member]),
                "average_precision": float(average_precision_score(is_member, probability)) if can_rank else None,
                **top_measures(is_member, probability, top),
            }
        )
    return rows


def top_measures(is_wanted: np.ndarray, score: np.ndarray, top: int | None) -> dict[str, Any]:
    """The share of wanted items among the `top` highest scores, which by default are as many as are wanted."""
    if not _has_both_kinds(is_wanted):
        return {"top": None, "top_precision": None}
    count = int(is_wanted.sum()) if top is None else min(top, len(score))
    lowest = np.partition(score, -count)[-count]
    is_above = score > lowest
    # Items that tie for the last places share them, so that the order of the rows does not matter.
    hits = is_wanted[is_above].sum() + (count - is_above.sum()) * is_wanted[score == lowest].mean()
    return {"top": count, "top_precision": float(hits / count)}


def ranking_metrics(is_unknown: np.ndarray, score: np.ndarray) -> dict[str, float | None]:
    """How well the scores rank unknown items above known ones. Each measure is None unless there are both kinds."""
    if not _has_both_kinds(is_unknown):
        return {"auroc": None, "aupr": None, "fpr_at_95": None}

    # Every threshold is kept, since the first to reach the rate may lie on a straight part of the curve.
    false_positive_rate, true_positive_rate, _ = roc_curve(is_unknown, score, drop_intermediate=False)
    first_to_reach = np.argmax(true_positive_rate >= TRUE_POSITIVE_RATE)
    return {
        "auroc": float(roc_auc_score(is_unknown, score)),
        "aupr": float(average_precision_score(is_unknown, score)),
        "fpr_at_95": float(false_positive_rate[first_to_reach]),
    }


def _has_both_kinds(is_wanted: np.ndarray) -> bool:
    return bool(is_wanted.any() and not is_wanted.all())


def _accuracy(is_right: np.ndarray, class_count: int) -> float | None:
    """With a single class no answer can be wrong, so there is nothing to measure."""
    return _share(is_right) if class_count > 1 else None


def _weighted_f1(truth: np.ndarray, prediction: np.ndarray) -> float:
    """The F1 of each class, weighted by its true size."""
    # scikit-learn sorts the labels several times, which is much quicker for numbers than for text.
    codes, _ = pd.factorize(np.concatenate([truth, prediction]))
    true_codes, predicted_codes = np.split(codes, 2)
    return float(f1_score(true_codes, predicted_codes, average="weighted"))


def _share(is_true: np.ndarray) -> float | None:
    return float(is_true.mean()) if len(is_true) else None
