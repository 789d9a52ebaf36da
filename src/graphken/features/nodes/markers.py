"""Columns, such as a reviewer's name or a split, that would make every unlabelled node look unfamiliar."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from graphken.core.labels import Labels

FEWEST_LABELS = 10  # to tell anything from
MOST_UNLABELLED = 50_000  # that are looked at

# A value is common on one side if so many of that side have it.
COMMON_COUNT = 4
COMMON_SHARE = 1 / 20

TELLING_RATIO = 10  # A telling value is this many times as common among the labelled nodes.
HARDLY_ANY = 0.05  # as a share


class LabelSample(NamedTuple):
    rows: np.ndarray  # the labelled nodes, and then every `step`th of the unlabelled
    classes: np.ndarray
    step: int

    @classmethod
    def of(cls, labels: Labels) -> Self | None:
        """Suggested labels are left out: they came after the user's table was made."""
        labelled = np.flatnonzero((labels.codes >= 0) & ~labels.suggested)
        unlabelled = np.flatnonzero(labels.codes < 0)
        if len(labelled) < FEWEST_LABELS or not len(unlabelled):
            return None
        step = len(unlabelled) // MOST_UNLABELLED + 1
        return cls(np.concatenate([labelled, unlabelled[::step]]), labels.codes[labelled], step)


def marks_the_labelled(column: pd.Series, sample: LabelSample) -> bool:
    """Whether most labelled nodes have values that hardly any other node has.

    So may the labels of rare classes. But those of a large class then do not, and rare ones have unlabelled members.
    """
    labelled, unlabelled = _common_values(column, sample)
    labelled_shares = np.bincount(labelled) / len(labelled)
    unlabelled_shares = np.bincount(unlabelled, minlength=len(labelled_shares)) / len(unlabelled)
    telling = np.flatnonzero(labelled_shares > TELLING_RATIO * unlabelled_shares[: len(labelled_shares)])
    is_marked = np.isin(labelled, telling)
    unlabelled_marked_share = unlabelled_shares[telling].sum()
    if is_marked.mean() < 0.5 or unlabelled_marked_share >= HARDLY_ANY:
        return False

    class_sizes = np.bincount(sample.classes)
    class_is_marked = (2 * np.bincount(sample.classes, is_marked) >= class_sizes)[class_sizes > 0]
    unlabelled_marked = unlabelled_marked_share * len(unlabelled) * sample.step
    hardly_any_unlabelled = unlabelled_marked < HARDLY_ANY * is_marked.sum()
    return bool(class_is_marked.all() or (class_is_marked.mean() > 0.5 and hardly_any_unlabelled))


def _common_values(column: pd.Series, sample: LabelSample) -> list[np.ndarray]:
    """A code for the value of each labelled node, and of each unlabelled one. All uncommon values share the code 0."""
    codes = pd.factorize(column.array[sample.rows], use_na_sentinel=False)[0]
    sides = np.split(codes, [len(sample.classes)])
    common = [np.flatnonzero(np.bincount(side) >= max(COMMON_COUNT, COMMON_SHARE * len(side))) for side in sides]
    return [np.where(np.isin(side, np.concatenate(common)), side + 1, 0) for side in sides]
