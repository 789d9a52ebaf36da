"""The known items that new ones are compared with."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphken.features.graphs.points import Points
from graphken.features.graphs.subtrees import places_of
from graphken.features.scaling import SMALLEST_DEVIATION
from graphken.runtime import sweeps

CELLS_AT_ONCE = 2**19
RIDGE = 0.1


class Nearness(NamedTuple):
    distances: np.ndarray  # in logs; a column each for absolute, relative to size, and in shape
    nearest: np.ndarray  # a place among the known items
    similarity: np.ndarray
    own: np.ndarray  # the place of the item's own copy, or -1


@dataclass(frozen=True, eq=False)
class Known:
    points: Points  # distinct, in the order of their signatures
    shapes: np.ndarray  # from `held_out_shapes`

    def nearness(self, points: Points) -> Nearness:
        """An item's own copy is passed over, so that a known item is measured as a new one would be."""
        step = max(8, CELLS_AT_ONCE // len(self.points))
        parts = [self._search(points.take(slice(start, start + step))) for start in range(0, len(points), step)]
        absolute, relative, nearest, similarity, own = map(np.concatenate, zip(*parts, strict=True))
        shape = np.where(own >= 0, self.shapes[own], np.square(points.summary.astype(float) @ self._whitening).sum(1))
        distances = np.log(np.column_stack([absolute + 1, relative + 0.05, shape + 1]), dtype=np.float32)
        return Nearness(distances, nearest, similarity, own)

    @cached_property
    def _whitening(self) -> np.ndarray:
        summary = self.points.summary.astype(float)
        variances, axes = np.linalg.eigh(summary.T @ summary / len(summary))
        return axes / np.sqrt(variances.clip(0) + RIDGE)

    def _search(self, points: Points) -> tuple[np.ndarray, ...]:
        products = self.points.products(points)
        alike = self.points.similarities(points, products)
        products -= self.points.squares / 2  # The larger, the nearer.
        own = places_of(points.signatures, self.points.signatures)
        nearest = np.where(own >= 0, own, alike.argmax(1))
        similarity = np.where(own >= 0, 1, alike[np.arange(len(points)), nearest].clip(0, 1))
        farthest = 4 * (points.squares + self.points.squares.max())
        absolute = np.clip(points.squares - 2 * _largest_two(products, own), 0, farthest)
        return absolute, 1 - _largest_two(alike, own).clip(-1, 1), nearest, similarity, own


def held_out_shapes(summary: np.ndarray, counts: np.ndarray, deviation: np.ndarray) -> np.ndarray:
    """Each row's distance in shape, had the scaling and the whitening been learned without it and its repeats.

    Among a few dozen graphs, one that helped to set them lies far nearer than a new one of the same source.
    """
    summary, diagonal, found = summary.astype(float), np.arange(summary.shape[1]), []
    scatter, centre, rest = summary.T @ summary, summary.mean(0), (counts.sum() - counts).clip(1)[:, None]
    means = (counts @ summary - counts[:, None] * summary) / rest
    variances = (counts @ summary**2 - counts[:, None] * summary**2) / rest - means**2
    ridges = RIDGE * variances.clip((SMALLEST_DEVIATION / deviation) ** 2)
    scatter -= len(summary) * np.outer(centre, centre)
    for block in sweeps.blocks(len(summary), 256):
        away, shift = (summary[block] - means[block])[..., None], (centre - means[block])[..., None]
        covariance = (scatter + len(summary) * shift * shift.mT - away * away.mT) / max(len(summary) - 1, 1)
        covariance[:, diagonal, diagonal] += ridges[block]
        found.append((away * np.linalg.solve(covariance, away)).sum((1, 2)).clip(0))
    return np.concatenate(found)


def _largest_two(values: np.ndarray, passed_over: np.ndarray) -> np.ndarray:
    """The mean of each row's two largest values. Two sweeps are quicker than a partial sort."""
    rows = np.arange(len(values))
    values[rows[passed_over >= 0], passed_over[passed_over >= 0]] = -1e30
    first = values.argmax(1)
    largest, values[rows, first] = values[rows, first], -1e30
    return (largest + values.max(1)) / 2
