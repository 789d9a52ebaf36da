"""How far a point lies from the known ones, in three senses."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from graphken.arrays import Vector
from graphken.features.graphs.points import Points
from graphken.features.graphs.subtrees import places_of
from graphken.features.scaling import SMALLEST_DEVIATION
from graphken.persistence.codec import StateError
from graphken.runtime import sweeps

SENSES = ("absolute", "relative to size", "in shape")
LOG_OFFSETS = (1.0, 0.05, 1.0)  # added to the distance in each sense, so that 0 has a logarithm
RIDGE = 0.1  # added to the variances of the shapes, whose columns are standardised

CELLS_AT_ONCE = 2**19  # of the table of products
FEWEST_ROWS_AT_ONCE = 8
COVARIANCES_AT_ONCE = 256
PASSED_OVER = -1e30  # below any product or similarity


class Nearness(NamedTuple):
    distances: np.ndarray  # in logs, with a column for each of the senses
    nearest: np.ndarray  # a place among the known points
    similarity: np.ndarray  # to that one
    copy: np.ndarray  # the place of the point's copy among the known ones, or -1


@dataclass(frozen=True, eq=False)
class NearestKnown:
    points: Points  # distinct, in the order of their signatures
    shape_distances: Vector  # of each, from `held_out_shape_distances`
    ridge: float
    log_offsets: list[float]

    def __post_init__(self) -> None:
        if not len(self.points) or len(self.shape_distances) != len(self.points):
            raise StateError("the distances in shape do not fit the known points")
        if len(self.log_offsets) != len(SENSES):
            raise StateError("there is not one offset for each kind of distance")
        if min(self.ridge, *self.log_offsets) <= 0:
            raise StateError("the ridge or an offset is not positive")

    @classmethod
    def fit(cls, points: Points, counts: np.ndarray, summary_deviation: np.ndarray) -> Self:
        """`counts` says how often each point was given. Their summaries were divided by `summary_deviation`."""
        shape_distances = held_out_shape_distances(points.summary, counts, summary_deviation, RIDGE)
        return cls(points, shape_distances, RIDGE, list(LOG_OFFSETS))

    def nearness(self, points: Points) -> Nearness:
        """A point's own copy is passed over, so that a known item is measured as a new one would be."""
        copy = places_of(points.signatures, self.points.signatures)
        step = max(FEWEST_ROWS_AT_ONCE, CELLS_AT_ONCE // len(self.points))
        blocks = [slice(start, start + step) for start in range(0, len(points), step)]
        searched = [self._search(points.take(block), copy[block]) for block in blocks]
        absolute, relative, nearest, similarity = map(np.concatenate, zip(*searched, strict=True))

        mahalanobis = np.square(points.summary.astype(float) @ self._whitening).sum(axis=1)
        in_shape = np.where(copy >= 0, self.shape_distances[copy], mahalanobis)
        senses = zip((absolute, relative, in_shape), self.log_offsets, strict=True)
        distances = np.log(np.column_stack([distance + offset for distance, offset in senses]), dtype=np.float32)
        return Nearness(distances, nearest, similarity, copy)

    @cached_property
    def _whitening(self) -> np.ndarray:
        summary = self.points.summary.astype(float)
        variances, axes = np.linalg.eigh(summary.T @ summary / len(summary))
        return axes / np.sqrt(variances.clip(min=0) + self.ridge)

    def _search(self, points: Points, copy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The absolute and relative distances to the two nearest known points, the most similar, and how similar."""
        products = self.points.products(points)
        similarities = self.points.similarities(points, products)
        nearest = np.where(copy >= 0, copy, similarities.argmax(axis=1))
        similarity = np.where(copy >= 0, 1, similarities[np.arange(len(points)), nearest].clip(0, 1))

        # The squared distance |a - b|^2 is |a|^2 - 2 (a.b - |b|^2 / 2).
        products -= self.points.squared_lengths / 2
        squared_distance = points.squared_lengths - 2 * _mean_of_largest_two(products, copy)
        # The upper limits apply when fewer than two known points are left to choose from.
        farthest = 4 * (points.squared_lengths + self.points.squared_lengths.max())
        absolute = np.clip(squared_distance, 0, farthest)
        relative = 1 - _mean_of_largest_two(similarities, copy).clip(-1, 1)
        return absolute, relative, nearest, similarity


def held_out_shape_distances(
    summary: np.ndarray, counts: np.ndarray, deviation: np.ndarray, ridge: float
) -> np.ndarray:
    """Each row's distance in shape, had the scaling and the whitening been learned without it and its repeats.

    Among a few dozen graphs, one that helped to set them lies far nearer than a new one of the same source.
    """
    summary = summary.astype(float)
    row_count, column_count = summary.shape

    # The scaling without each row. It counts repeats, and the ridge is in its units.
    others = (counts.sum() - counts).clip(min=1)[:, None]
    means = (counts @ summary - counts[:, None] * summary) / others
    variances = (counts @ summary**2 - counts[:, None] * summary**2) / others - means**2
    ridges = ridge * variances.clip(min=(SMALLEST_DEVIATION / deviation) ** 2)

    # The covariance of the other distinct rows about that mean.
    centre = summary.mean(axis=0)
    scatter = summary.T @ summary - row_count * np.outer(centre, centre)
    diagonal = np.arange(column_count)
    distances = []
    for block in sweeps.blocks(row_count, COVARIANCES_AT_ONCE):
        away = (summary[block] - means[block])[..., None]
        shift = (centre - means[block])[..., None]
        covariance = (scatter + row_count * shift * shift.mT - away * away.mT) / max(row_count - 1, 1)
        covariance[:, diagonal, diagonal] += ridges[block]
        distances.append((away * np.linalg.solve(covariance, away)).sum(axis=(1, 2)).clip(min=0))
    return np.concatenate(distances)


def _mean_of_largest_two(values: np.ndarray, copy: np.ndarray) -> np.ndarray:
    """For each row, without the column `copy`. It uses up `values`. Two sweeps are quicker than a partial sort."""
    rows = np.arange(len(values))
    has_copy = copy >= 0
    values[rows[has_copy], copy[has_copy]] = PASSED_OVER
    first = values.argmax(axis=1)
    largest = values[rows, first]
    values[rows, first] = PASSED_OVER
    return (largest + values.max(axis=1)) / 2
