"""The local outlier factor (Breunig et al., SIGMOD 2000): how much sparser a point lies than its nearest references."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphken.arrays import Matrix, Vector
from graphken.core.method import TrainingLabels
from graphken.features.neighbours import nearest
from graphken.persistence.codec import StateError

NEIGHBOURS = 5  # as in the AAGOD paper
OFFSET = 0.01  # of the references' spread, added to each distance so that repeats do not divide by zero


@dataclass(frozen=True, eq=False)
class LocalOutlierFactor:
    centre: Vector
    references: Matrix  # less the centre
    neighbours: int
    offset: float
    radius: Vector  # each reference's distance to the farthest of its neighbours
    density: Vector  # each reference's local reachability density

    def __post_init__(self) -> None:
        if not len(self.references) == len(self.radius) == len(self.density):
            raise StateError("the densities do not fit the reference points")
        if len(self.centre) != self.references.shape[1]:
            raise StateError("the centre does not fit the reference points")

    @classmethod
    def fit(
        cls,
        points: np.ndarray,
        labels: TrainingLabels,
        rng: np.random.Generator | None = None,
        neighbours: int = NEIGHBOURS,
        offset: float = OFFSET,
    ) -> Self:
        """The labelled points are the references, whatever their classes."""
        labelled = points[labels.rows]
        centre = labelled.mean(axis=0)
        references = labelled - centre
        spread = np.sqrt(references.var(axis=0).sum()) or 1
        added = float(offset * spread)

        places = nearest(references, references, neighbours + 1, euclidean=True)[:, 1:]  # The nearest is itself.
        distances = _distances(references, references[places]) + added
        radius = distances.max(axis=1)
        density = 1 / distances.clip(min=radius[places]).mean(axis=1)
        return cls(centre, references, neighbours, added, radius, density)

    def score(self, points: np.ndarray) -> np.ndarray:
        return self.factor(points, self.nearest_references(points))

    def nearest_references(self, points: np.ndarray) -> np.ndarray:
        return nearest(points - self.centre, self.references, self.neighbours, euclidean=True)

    def factor(self, points: Any, places: np.ndarray, as_array: Callable[[np.ndarray], Any] = np.asarray) -> Any:
        """To train through it, pass the points as a torch tensor, and an `as_array` that makes such tensors."""
        distances = _distances(points - as_array(self.centre), as_array(self.references[places])) + self.offset
        reachability = distances.clip(min=as_array(self.radius[places]))
        return reachability.mean(1) * as_array(self.density[places]).mean(1)


def _distances(points: Any, neighbours: Any) -> Any:
    """From each point to each of its neighbours. The tiny term keeps the gradient finite at a distance of 0."""
    return (((points[:, None] - neighbours) ** 2).sum(2) + 1e-20) ** 0.5
