"""The known items that new ones are compared with."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphken.data.subtrees import places_of
from graphken.screen.points import Points

CELLS_AT_ONCE = 2**19


class Nearness(NamedTuple):
    distances: np.ndarray  # in logs; a column each for absolute, relative to size, and in shape
    nearest: np.ndarray  # a place among the known items
    similarity: np.ndarray


@dataclass(frozen=True, eq=False)
class Known:
    points: Points  # distinct, in the order of their signatures

    def nearness(self, points: Points) -> Nearness:
        """The distances pass over an item's own copy, so that a known item is measured as a new one would be."""
        step = max(8, CELLS_AT_ONCE // len(self.points))
        parts = [self._search(points.take(slice(start, start + step))) for start in range(0, len(points), step)]
        absolute, relative, nearest, similarity = map(np.concatenate, zip(*parts, strict=True))
        shape = np.square(points.summary.astype(float) @ self._whitening).sum(1)
        return Nearness(
            np.log(np.column_stack([absolute + 1, relative + 0.05, shape + 1]), dtype=np.float32), nearest, similarity
        )

    @cached_property
    def _whitening(self) -> np.ndarray:
        summary = self.points.summary.astype(float)
        variances, axes = np.linalg.eigh(summary.T @ summary / len(summary))
        return axes / np.sqrt(variances.clip(0) + 0.1)

    def _search(self, points: Points) -> tuple[np.ndarray, ...]:
        products = self.points.products(points)
        alike = self.points.similarities(points, products)
        products -= self.points.squares / 2  # The larger, the nearer.
        own = places_of(points.signatures, self.points.signatures)
        nearest = np.where(own >= 0, own, alike.argmax(1))
        similarity = np.where(own >= 0, 1, alike[np.arange(len(points)), nearest].clip(0, 1))
        farthest = 4 * (points.squares + self.points.squares.max())
        absolute = np.clip(points.squares - 2 * _largest_two(products, own), 0, farthest)
        return absolute, 1 - _largest_two(alike, own).clip(-1, 1), nearest, similarity


def _largest_two(values: np.ndarray, passed_over: np.ndarray) -> np.ndarray:
    """The mean of each row's two largest values. Two sweeps are quicker than a partial sort."""
    rows = np.arange(len(values))
    values[rows[passed_over >= 0], passed_over[passed_over >= 0]] = -1e30
    first = values.argmax(1)
    largest, values[rows, first] = values[rows, first], -1e30
    return (largest + values.max(1)) / 2
