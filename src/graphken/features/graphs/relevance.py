"""Plain measures as points on a sphere, with each stretched by how well it parts the classes.

One count may be all that tells the classes apart, and would otherwise be lost among the rest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.arrays import Vector
from graphken.core.method import TrainingLabels
from graphken.features.clusters import sums_by
from graphken.features.embedding import FOURIER_FEATURES, Centring, unit
from graphken.features.fourier import FourierFeatures

SHARPNESS = 0.6  # about the distance between two members of a class, after the stretch
LUCK = 1.5  # times the variance that class means have by chance
FEW_DEGREES_OF_FREEDOM = 10  # With fewer, a variance within classes may be 0 by luck, so 1 is added to its sum.
SMALLEST_VARIANCE = 1e-3


@dataclass(frozen=True, eq=False)
class RelevantMeasures:
    stretch: Vector
    fourier: FourierFeatures
    centring: Centring

    @classmethod
    def fit(cls, measures: np.ndarray, labels: TrainingLabels) -> Self:
        """The measures are standardised."""
        stretch = _stretch(measures[labels.rows], labels.classes)
        fourier = FourierFeatures.draw(len(stretch), FOURIER_FEATURES)
        return cls(stretch, fourier, Centring.fit(unit(fourier.transform(measures * stretch))))

    def transform(self, measures: np.ndarray) -> np.ndarray:
        return self.centring.transform(unit(self.fourier.transform(measures * self.stretch)))


def _stretch(measures: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """By Fisher's ratio of the variance between classes to that within them, less what luck would give."""
    counts = np.bincount(classes)
    means = sums_by(classes, measures, len(counts)) / counts[:, None]
    freedom = len(classes) - len(counts)
    squares = ((measures - means[classes]) ** 2).sum(axis=0)
    if freedom < FEW_DEGREES_OF_FREEDOM:
        squares += 1
    within = squares / max(freedom, 1) + SMALLEST_VARIANCE
    between = means.var(axis=0, ddof=1) if len(counts) > 1 else np.zeros_like(within)  # With one class all count alike.
    merit = (between / within - LUCK * np.mean(1 / counts)).clip(min=1e-6)
    return (SHARPNESS * np.sqrt(merit / merit.sum() / within)).astype(np.float32)
