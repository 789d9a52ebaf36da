"""What sets a batch apart from familiar graphs, by kernel ridge regression of "new" against "familiar".

Every graph is scored by the fit to all the others, so a familiar graph is treated alike on either side. Repeats in
the batch count once, and familiar repeats are left out together, so that none vouches for another.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.features.fourier import FourierFeatures
from graphken.features.graphs.points import Points
from graphken.features.graphs.subtrees import among, places_of
from graphken.learners.ridge import ridge
from graphken.persistence.codec import StateError

SMALLEST_EIGENVALUE = 1e-3  # of the landmarks' kernel, which is singular when two of them coincide
MOST_FOURIER_FEATURES = 2**14  # A model file that asks for more is damaged.


@dataclass(frozen=True)
class ContrastSettings:
    """A contrast is fitted anew for each batch, so these are what a model saves of it."""

    fewest: int = 10  # distinct graphs on each side to learn from
    penalty: float = 4.0
    fourier_features: int = 256  # of the shape
    distance_scale: float = 0.3  # of the distances to the known graphs, beside the other features
    largest_z_score: float = 4.0  # Shapes and distances are clipped to this.
    chance_errors: float = 2.0  # A gap between the sides of up to this many standard errors is put down to chance.
    clear_gap: float = 0.25  # A gap of this many deviations of the familiar side counts in full.

    def __post_init__(self) -> None:
        if not 2 <= self.fourier_features <= MOST_FOURIER_FEATURES or min(self.penalty, self.clear_gap) <= 0:
            raise StateError("a setting of the contrast with the batch is out of range")


@dataclass(frozen=True, eq=False)
class ContrastFeatures:
    """A point's similarity to each landmark, Fourier features of its shape, and its distances to the known graphs."""

    landmarks: Points
    fourier: FourierFeatures
    distance_scale: float
    largest_z_score: float

    def transform(self, points: Points, distances: np.ndarray) -> np.ndarray:
        limit = self.largest_z_score
        summary = points.summary.clip(-limit, limit) / np.float32(points.summary.shape[1] ** 0.5)
        shape = self.fourier.transform(summary) * np.float32((2 / self.fourier.count) ** 0.5)
        scaled_distances = self.distance_scale * distances.clip(-limit, limit)
        return np.hstack([self.landmarks.similarities(points), shape, scaled_distances])

    def landmark_whitening(self) -> np.ndarray:
        """It turns ridge regression on the similarities into kernel ridge regression (Nystrom's method)."""
        eigenvalues, axes = np.linalg.eigh(self.landmarks.similarities(self.landmarks).astype(float))
        return (axes / np.sqrt(eigenvalues.clip(min=SMALLEST_EIGENVALUE))).astype(np.float32)


@dataclass(frozen=True, eq=False)
class BatchContrast:
    """Scores are scaled by how clearly the two sides differ, and are 0 if chance explains it."""

    features: ContrastFeatures
    weights: np.ndarray
    offset: float
    # The graphs in the fit, each scored by the fit to all the others.
    familiar_scores: np.ndarray
    new_scores: np.ndarray
    new_signatures: np.ndarray  # sorted

    @classmethod
    def fit(
        cls,
        points: Points,
        distances: np.ndarray,
        familiar_counts: np.ndarray,
        rng: np.random.Generator,
        *,
        held_out: bool,
        landmark_count: int,
        settings: ContrastSettings,
    ) -> Self:
        """The first points are familiar, one for each count. The rest are new, in the order of their signatures.

        `distances` to the known graphs count only if the familiar side is `held_out` of those, since they would
        otherwise tell it from any batch.
        """
        is_new = np.arange(len(points)) >= len(familiar_counts)
        repeats = np.ones(len(points), np.float32)
        repeats[~is_new] = familiar_counts
        features = ContrastFeatures(
            landmarks=points.take(rng.permutation(len(points))[:landmark_count]),
            fourier=FourierFeatures.draw(points.summary.shape[1], settings.fourier_features),
            distance_scale=settings.distance_scale if held_out else 0.0,
            largest_z_score=settings.largest_z_score,
        )

        design = features.transform(points, distances)
        centre = repeats @ design / repeats.sum()
        design -= centre
        whitening = features.landmark_whitening()
        similarities = slice(0, len(features.landmarks))
        design[:, similarities] = design[:, similarities] @ whitening
        targets = is_new.astype(np.float32)[:, None]
        targets = targets - repeats @ targets / repeats.sum()
        ((coefficients, left_out),) = ridge(design, targets, np.array([settings.penalty]), repeats)
        coefficients[similarities] = whitening @ coefficients[similarities]

        outputs = left_out[:, 0]
        deviation = max(outputs[~is_new].std(), 1e-9)
        scale = _clarity(outputs / deviation, points.signatures, is_new, settings) / deviation
        weights = (scale * coefficients[:, 0]).astype(np.float32)
        return cls(
            features=features,
            weights=weights,
            offset=float(centre @ weights),
            familiar_scores=scale * outputs[~is_new],
            new_scores=scale * outputs[is_new],
            new_signatures=points.signatures[is_new],
        )

    def score(self, points: Points, distances: np.ndarray) -> np.ndarray:
        """For new points. One that was in the fit keeps the score that it got when left out."""
        places = places_of(points.signatures, self.new_signatures)
        outputs = self.features.transform(points, distances) @ self.weights - self.offset
        return np.where(places >= 0, self.new_scores[places], outputs)


def _clarity(outputs: np.ndarray, signatures: np.ndarray, is_new: np.ndarray, settings: ContrastSettings) -> float:
    """From 0 to 1. A graph that is on both sides says nothing about how they differ."""
    on_both_sides = among(signatures, np.intersect1d(signatures[~is_new], signatures[is_new]))
    familiar = outputs[~is_new & ~on_both_sides]
    new = outputs[is_new & ~on_both_sides]
    if not len(familiar) or not len(new):
        return 0.0
    gap = float(new.mean() - familiar.mean())
    standard_error = np.sqrt(2 / len(familiar) + 2 / len(new))  # Twice the usual variance: each pair meets in two fits.
    beyond_chance = np.clip(gap / standard_error - settings.chance_errors, 0, 1)
    return beyond_chance * min(1, gap / settings.clear_gap)
