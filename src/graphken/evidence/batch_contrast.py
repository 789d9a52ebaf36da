"""What sets a batch apart from familiar graphs, by kernel ridge regression of "new" against "familiar".

Every graph is scored by the fit to all the others, so a familiar graph is treated alike on either side. Repeats in
the batch count once, and familiar repeats are left out together, so that none vouches for another.
"""

from dataclasses import dataclass, field

import numpy as np

from graphken.core.method import State
from graphken.features.graphs.points import Points
from graphken.features.graphs.subtrees import among, places_of
from graphken.features.scaling import waves
from graphken.learners.kernel_ridge import ridge

FEWEST = 10  # distinct new graphs to learn from
PENALTY = 4.0
WAVES = 256
CLEAR_GAP = 0.25  # between the two sides' mean outputs, in deviations of the familiar side's


@dataclass(eq=False)
class Contrast:
    landmarks: Points
    signatures: np.ndarray  # of the new graphs in the fit, sorted
    distance_scale: float
    learned: State = field(default_factory=dict)
    familiar: np.ndarray = field(init=False)  # the outputs of the graphs in the fit
    new: np.ndarray = field(init=False)
    weights: np.ndarray = field(init=False)
    offset: float = field(init=False)

    def features(self, points: Points, distances: np.ndarray) -> np.ndarray:
        summary = points.summary.clip(-4, 4) / np.float32(points.summary.shape[1] ** 0.5)
        shape = waves(summary, WAVES, self.learned) * np.float32((2 / WAVES) ** 0.5)
        return np.hstack([self.landmarks.similarities(points), shape, self.distance_scale * distances.clip(-4, 4)])

    def scores(self, points: Points, distances: np.ndarray) -> np.ndarray:
        places = places_of(points.signatures, self.signatures)
        return np.where(places >= 0, self.new[places], self.features(points, distances) @ self.weights - self.offset)


def fit(
    both: Points, distances: np.ndarray, counts: np.ndarray, held_out: bool, landmarks: int, rng: np.random.Generator
) -> Contrast:
    """The first points are familiar, with their `counts`. The rest are new, in the order of their signatures.

    Distances to the known graphs count only if the familiar side is `held_out` of those, which they would otherwise
    tell from any batch. The outputs are scaled by how clearly the sides differ, and are 0 if chance explains it.
    """
    familiar, repeats = len(counts), np.pad(counts, (0, len(both) - len(counts)), constant_values=1).astype(np.float32)
    contrast = Contrast(both.take(rng.permutation(len(both))[:landmarks]), both.signatures[familiar:], 0.3 * held_out)
    features, count = contrast.features(both, distances), len(contrast.landmarks)
    strengths, axes = np.linalg.eigh(contrast.landmarks.similarities(contrast.landmarks).astype(float))
    whitening, centre = (axes / np.sqrt(strengths.clip(1e-3))).astype(np.float32), repeats @ features / repeats.sum()
    features -= centre
    features[:, :count] = features[:, :count] @ whitening
    is_new = (np.arange(len(both)) >= familiar).astype(np.float32)[:, None]
    ((weights, outputs),) = ridge(features, is_new - repeats @ is_new / repeats.sum(), np.array([PENALTY]), repeats)
    weights[:count] = whitening @ weights[:count]

    deviation = max(outputs[:familiar].std(), 1e-9)
    scale = _clarity(outputs[:, 0] / deviation, both.signatures, familiar) / deviation
    contrast.familiar, contrast.new = np.split(scale * outputs[:, 0], [familiar])
    contrast.weights = (scale * weights[:, 0]).astype(np.float32)
    contrast.offset = float(centre @ contrast.weights)
    return contrast


def _clarity(outputs: np.ndarray, signatures: np.ndarray, familiar: int) -> float:
    """From 0 to 1. A graph that is on both sides says nothing about how they differ."""
    apart = ~among(signatures, np.intersect1d(signatures[:familiar], signatures[familiar:]))
    first, second = outputs[:familiar][apart[:familiar]], outputs[familiar:][apart[familiar:]]
    if not len(first) or not len(second):
        return 0.0
    gap = float(second.mean() - first.mean())
    errors = gap / np.sqrt(2 / len(first) + 2 / len(second))  # Twice the usual variance: each pair meets in two fits.
    return np.clip(errors - 2, 0, 1) * min(1, gap / CLEAR_GAP)
