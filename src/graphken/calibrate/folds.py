"""Split the labels into folds, so that each can be scored by a fit that did not see it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from graphken.arrays import Integers, Mask
from graphken.core.labels import Labels
from graphken.core.method import TrainingLabels
from graphken.persistence.codec import StateError

FOLDS = 5  # Each fit then sees four fifths of the labels.
NO_FOLD = -1  # for a label that every fit sees
LABELS_PER_CLASS_FOR_ONE_FOLD = 50  # on average, so that a fifth of them still stands for the class


@dataclass(frozen=True, eq=False)
class Folds:
    """The arrays have an entry for each labelled item."""

    rows: Integers
    classes: Integers
    fold: Integers  # the fit that does not see the label
    calibrates: Mask
    suggested: Mask
    class_count: int
    count: int

    def __post_init__(self) -> None:
        lengths = {len(part) for part in (self.rows, self.classes, self.fold, self.calibrates, self.suggested)}
        if len(lengths) > 1 or not len(self.rows):
            raise StateError("the labels' arrays differ in length")
        if self.classes.min() < 0 or self.classes.max() >= self.class_count:
            raise StateError("the labels do not fit the classes")
        if self.count not in (1, FOLDS) or self.fold.min() < NO_FOLD or self.fold.max() >= self.count:
            raise StateError("the labels do not fit the folds")

    def training(self, fold: int) -> TrainingLabels:
        seen = self.fold != fold
        return TrainingLabels(self.rows[seen], self.classes[seen], self.class_count)

    def moved_to(self, rows: np.ndarray) -> Self:
        """The same folds, for data in which the labelled items stand at `rows`. Those at -1 have left it."""
        stays = rows >= 0
        return replace(
            self,
            rows=rows[stays],
            classes=self.classes[stays],
            fold=self.fold[stays],
            calibrates=self.calibrates[stays],
            suggested=self.suggested[stays],
        )


def split(
    labels: Labels, rng: np.random.Generator, cases: np.ndarray | None = None, labels_for_one_fold: int | None = None
) -> Folds:
    """Folds that spread every class evenly.

    `cases` has an entry for each labelled item, equal for copies. A case lies in one fold and calibrates once, or its
    members would vouch for each other. From `labels_for_one_fold` calibrating labels on, one fold is held out and the
    others only train.
    """
    rows = np.flatnonzero(labels.codes >= 0)
    classes = labels.codes[rows]
    suggested = labels.suggested[rows]
    class_count = len(labels.classes)
    draw = rng.random(len(rows))

    original = _originals(rows if cases is None else cases, suggested, draw)
    is_copy = original != np.arange(len(rows))

    # The originals are dealt round the folds, one class after another. The last key sorts first.
    dealing_order = np.lexsort((draw, suggested, classes, is_copy))
    fold = np.empty(len(rows), int)
    fold[dealing_order] = np.arange(len(rows)) % FOLDS
    fold = fold[original]

    # A class that lies in one fold would vanish from that fold's fit.
    in_fold = np.zeros((class_count, FOLDS), bool)
    in_fold[classes, fold] = True
    lies_in_one_fold = in_fold.sum(axis=1) == 1
    fold[lies_in_one_fold[classes]] = NO_FOLD

    # Only labels picked at random stand for the pool, and a class needs one in every fold.
    is_random = ~suggested & ~is_copy
    class_has_enough = np.bincount(classes[is_random], minlength=class_count) >= FOLDS
    calibrates = is_random & class_has_enough[classes]

    if _one_fold_is_enough(calibrates.sum(), class_count, labels_for_one_fold):
        held_out = fold == 0
        fold[~held_out] = NO_FOLD
        return Folds(rows, classes, fold, calibrates & held_out, suggested, class_count, count=1)
    return Folds(rows, classes, fold, calibrates, suggested, class_count, count=FOLDS)


def _originals(cases: np.ndarray, suggested: np.ndarray, draw: np.ndarray) -> np.ndarray:
    """For each label, the place of the one that stands for its case: a random member, not suggested if possible."""
    by_preference = np.lexsort((draw, suggested))
    distinct, first = np.unique(cases[by_preference], return_index=True)
    original_of_case = by_preference[first]
    return original_of_case[np.searchsorted(distinct, cases)]


def _one_fold_is_enough(calibrating: int, class_count: int, labels_for_one_fold: int | None) -> bool:
    if labels_for_one_fold is None:
        return False
    return calibrating >= max(labels_for_one_fold, LABELS_PER_CLASS_FOR_ONE_FOLD * class_count)
