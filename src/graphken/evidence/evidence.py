"""The seam between a method and one kind of evidence that an item is of an unknown class."""

from typing import Protocol, TypeVar

import numpy as np

from graphken.core.method import TrainingLabels

Features = TypeVar("Features", contravariant=True)


class Scorer(Protocol[Features]):
    """A frozen dataclass with a classmethod `fit(features, labels, rng)`.

    The features are most often a matrix with a row per item, and then it serves all three jobs. At fitting they
    describe the labelled items, at `labels.rows`, and the pool.
    """

    def score(self, features: Features) -> np.ndarray:
        """A number for each item, higher for a more unfamiliar one."""


class Evidence(Scorer[Features], Protocol[Features]):
    """A scorer whose weight can be learned."""

    def held_out_scores(self, features: Features, labels: TrainingLabels) -> np.ndarray:
        """What each label that it was fitted on would score as an item of the pool.

        A label vouches for itself, so its plain score says nothing about what known items score.
        """
