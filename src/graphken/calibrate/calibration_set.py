"""The scores of known items, against which other items' scores become weighted conformal p-values."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphken.calibrate.folds import Folds

ROUNDING = 1e-12  # so that 1/20, summed from weights, still passes a rate of 0.05


@dataclass(frozen=True, eq=False)
class ScoredItems:
    """The items that get a p-value."""

    by_fit: np.ndarray  # fits x items
    closest: np.ndarray  # each item's likeliest known class
    degrees: np.ndarray  # zeros where items are not nodes
    judged: np.ndarray  # a mask of the items that may be flagged
    calibrates: np.ndarray  # a mask of the items that are in the calibration set

    @classmethod
    def of_one_class(cls, scores: np.ndarray) -> Self:
        """New items, which one fit scored and which are all judged."""
        zeros = np.zeros(len(scores), int)
        return cls(scores[None], zeros, zeros, judged=np.ones(len(scores), bool), calibrates=zeros.astype(bool))

    def __len__(self) -> int:
        return len(self.closest)


@dataclass(frozen=True, eq=False)
class CalibrationSet:
    """The arrays have an entry for each case: a known item that stands for itself and its copies.

    The promise rests on one thing. No case's score owes anything to its being known.
    """

    scores: np.ndarray
    weights: np.ndarray
    fit: np.ndarray  # the fit that gave the score
    classes: np.ndarray
    closest: np.ndarray
    degrees: np.ndarray
    class_names: list[Any]
    suggested_classes: np.ndarray  # the classes that have suggested labels and no case here

    @classmethod
    def cross_fitted(cls, folds: Folds, items: ScoredItems, class_names: list[Any]) -> Self:
        """Labels, each scored by the fit that did not see its fold."""
        rows = folds.rows[folds.calibrates]
        fit = folds.fold[folds.calibrates]
        classes = folds.classes[folds.calibrates]
        return cls(
            scores=items.by_fit[fit, rows],
            weights=np.ones(len(rows)),
            fit=fit,
            classes=classes,
            closest=items.closest[rows],
            degrees=items.degrees[rows],
            class_names=class_names,
            suggested_classes=np.setdiff1d(folds.classes[folds.suggested], classes),
        )

    @classmethod
    def of_one_class(cls, scores: np.ndarray) -> Self:
        """Familiar items that were held out of one fit, or were each left out of their own score."""
        zeros = np.zeros(len(scores), int)
        return cls(
            scores=scores,
            weights=np.ones(len(scores)),
            fit=zeros,
            classes=zeros,
            closest=zeros,
            degrees=zeros,
            class_names=["known"],
            suggested_classes=zeros[:0],
        )

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def effective_size(self) -> float:
        """The number of cases of equal weight that would set a rate as precisely (Kish's formula)."""
        return float(self.weights.sum() ** 2 / np.sum(self.weights**2))

    def weighted(self, weights: np.ndarray) -> Self:
        return replace(self, weights=weights)

    def only(self, kept: np.ndarray) -> Self:
        return replace(
            self,
            scores=self.scores[kept],
            weights=self.weights[kept],
            fit=self.fit[kept],
            classes=self.classes[kept],
            closest=self.closest[kept],
            degrees=self.degrees[kept],
        )

    def p_values(self, by_fit: np.ndarray, item_weights: np.ndarray | float) -> np.ndarray:
        """The share of the weight that scores at least as high as each item, with the item's own weight counted in.

        A case is compared with an item under the case's own fit. With equal weights, p = (1 + count) / (n + 1).
        """
        as_high = np.zeros(by_fit.shape[1])
        for number, item_scores in enumerate(by_fit):
            of_this_fit = self.fit == number
            as_high += _weight_at_least(self.scores[of_this_fit], self.weights[of_this_fit], item_scores)
        return np.minimum((item_weights + as_high) / (item_weights + self.weights.sum()), 1)


def _weight_at_least(scores: np.ndarray, weights: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, the total weight of the scores that reach it."""
    ascending = np.argsort(scores)
    from_here_up = np.cumsum(weights[ascending][::-1])[::-1]
    first_as_high = np.searchsorted(scores[ascending], thresholds, side="left")
    return np.append(from_here_up, 0.0)[first_as_high]
