"""Columns, such as a reviewer's name or a split, that would make every unlabelled node look unfamiliar."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from graphken.core.labels import Labels

FEWEST_LABELS = 10
MOST_OTHERS = 50_000


class LabelSample(NamedTuple):
    rows: np.ndarray  # the labelled nodes, and then every `step`th of the unlabelled
    classes: np.ndarray
    step: int

    @classmethod
    def of(cls, labels: Labels) -> "LabelSample | None":
        """Suggested labels are left out: they came after the user's table was made."""
        own, others = np.flatnonzero((labels.codes >= 0) & ~labels.suggested), np.flatnonzero(labels.codes < 0)
        if len(own) < FEWEST_LABELS or not len(others):
            return None
        step = len(others) // MOST_OTHERS + 1
        return cls(np.concatenate([own, others[::step]]), labels.codes[own], step)


def marks_the_labelled(column: pd.Series, sample: LabelSample) -> bool:
    """Whether most labelled nodes have values that hardly any other node has.

    So may the labels of rare classes. But those of a large class then do not, and rare ones have unlabelled members.
    """
    values = np.split(pd.factorize(column.array[sample.rows], use_na_sentinel=False)[0], [len(sample.classes)])
    common = np.concatenate([np.flatnonzero(np.bincount(part) >= max(4, len(part) / 20)) for part in values])
    own, others = (np.where(np.isin(part, common), part + 1, 0) for part in values)  # All other values count as one.
    own_shares, other_shares = (np.bincount(part, minlength=own.max() + 1) / len(part) for part in (own, others))
    telling = np.flatnonzero(own_shares > 10 * other_shares[: len(own_shares)])
    marked, share = np.isin(own, telling), other_shares[telling].sum()
    if marked.mean() < 0.5 or share >= 0.05:
        return False
    sizes = np.bincount(sample.classes)
    mostly = (2 * np.bincount(sample.classes, marked) >= sizes)[sizes > 0]
    return bool(mostly.all() or (mostly.mean() > 0.5 and share * len(others) * sample.step < marked.sum() / 20))
