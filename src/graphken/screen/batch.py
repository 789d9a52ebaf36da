"""What sets a batch apart from familiar graphs, by kernel ridge regression of "new" against "familiar".

Every graph is scored by the fit to all the others, so a familiar graph is treated alike on either side. Repeats in
the batch count once, and cannot vouch for each other.
"""

from dataclasses import dataclass, field

import numpy as np

from graphken.data.scaling import waves
from graphken.data.subtrees import places_of
from graphken.method import State
from graphken.scores.kernel_ridge import ridge
from graphken.screen.points import Points

FEWEST = 10  # distinct new graphs to learn from
PENALTY = 4.0
WAVES = 256
CLEAR_GAP = 0.25  # between the two sides' mean outputs, in deviations of the familiar side's


@dataclass(eq=False)
class Contrast:
    landmarks: Points
    signatures: np.ndarray  # of the new graphs in the fit, sorted
    learned: State = field(default_factory=dict)
    familiar: np.ndarray = field(init=False)  # the outputs of the graphs in the fit
    new: np.ndarray = field(init=False)
    weights: np.ndarray = field(init=False)
    offset: float = field(init=False)

    def features(self, points: Points, distances: np.ndarray) -> np.ndarray:
        summary = points.summary.clip(-4, 4) / np.float32(points.summary.shape[1] ** 0.5)
        shape = waves(summary, WAVES, self.learned) * np.float32((2 / WAVES) ** 0.5)
        return np.hstack([self.landmarks.similarities(points), shape, 0.3 * distances.clip(-4, 4)])

    def scores(self, points: Points, distances: np.ndarray) -> np.ndarray:
        places = places_of(points.signatures, self.signatures)
        return np.where(places >= 0, self.new[places], self.features(points, distances) @ self.weights - self.offset)


def fit(both: Points, distances: np.ndarray, familiar: int, landmarks: int, rng: np.random.Generator) -> Contrast:
    """The first `familiar` points are familiar, and the rest are distinct new ones in the order of their signatures.

    The outputs are scaled by how clearly the two sides differ, and are all 0 if chance explains it.
    """
    contrast = Contrast(both.take(rng.permutation(len(both))[:landmarks]), both.signatures[familiar:])
    features, count = contrast.features(both, distances), len(contrast.landmarks)
    strengths, axes = np.linalg.eigh(contrast.landmarks.similarities(contrast.landmarks).astype(float))
    whitening, centre = (axes / np.sqrt(strengths.clip(1e-3))).astype(np.float32), features.mean(0)
    features -= centre
    features[:, :count] = features[:, :count] @ whitening
    is_new = (np.arange(len(both)) >= familiar).astype(np.float32)[:, None]
    ((weights, outputs),) = ridge(features, is_new - is_new.mean(), np.array([PENALTY]))
    weights[:count] = whitening @ weights[:count]

    deviation = max(outputs[:familiar].std(), 1e-9)
    gap = (outputs[familiar:].mean() - outputs[:familiar].mean()) / deviation
    errors = gap / np.sqrt(1 / familiar + 1 / (len(both) - familiar))
    scale = np.clip(errors - 2, 0, 1) * min(1, gap / CLEAR_GAP) / deviation
    contrast.familiar, contrast.new = np.split(scale * outputs[:, 0], [familiar])
    contrast.weights = (scale * weights[:, 0]).astype(np.float32)
    contrast.offset = float(centre @ contrast.weights)
    return contrast
