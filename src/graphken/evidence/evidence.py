"""The seam between a method and one kind of evidence that an item is of an unknown class."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import numpy as np

from graphken.core.method import TrainingLabels

Features = TypeVar("Features", contravariant=True)

PARTS = 4  # into which labels are split, to score each by the others


class Evidence(Protocol[Features]):
    """Learned state with a classmethod `fit(features, labels, rng)`, and so a frozen dataclass.

    The features are most often a matrix with a row per item, and then the evidence serves all three jobs. At fitting
    they describe the labelled items, at `labels.rows`, and the pool.
    """

    def score(self, features: Features) -> np.ndarray:
        """A number for each item, higher for a more unfamiliar one."""


def held_out_scores(
    fit: Callable[[Features, TrainingLabels, np.random.Generator], Evidence[Features]],
    features: Features,
    labels: TrainingLabels,
    rng: np.random.Generator,
) -> np.ndarray:
    """Honest scores of the labelled items: each comes from a fit for which that item was part of the pool.

    A label's own fit vouches for it, so its score there says nothing about what known items of the pool score. The
    only label of a class cannot be held out, and gets NaN.
    """
    part = np.empty(len(labels.rows), int)
    part[np.lexsort((rng.random(len(part)), labels.classes))] = np.arange(len(part)) % PARTS
    has_others = np.bincount(labels.classes)[labels.classes] > 1
    scores = np.full(len(part), np.nan)
    for number in np.unique(part[has_others]):
        held_out = (part == number) & has_others
        rest = TrainingLabels(labels.rows[~held_out], labels.classes[~held_out], labels.class_count)
        scores[held_out] = fit(features, rest, rng).score(features)[labels.rows[held_out]]
    return scores
