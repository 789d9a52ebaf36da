"""The sample of items on which explanations are worked out, so that they stay quick on any number of items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from graphken.features.embedding import unit
from graphken.features.neighbours import nearest
from graphken.results.explain.items import Items

MOST_OF_A_KIND = 2500  # The flagged, the unflagged and the labelled items each give at most this many.


@dataclass(frozen=True, eq=False)
class Sample:
    """A "place" is a position in the sample. `rows`, `points` and the two masks have an entry for each."""

    rows: np.ndarray  # in ascending order
    points: np.ndarray  # embeddings less `origin`, of unit length
    is_labelled: np.ndarray
    is_flagged: np.ndarray
    origin: np.ndarray
    embed: Callable[[np.ndarray], np.ndarray]
    unflagged_weight: float  # the items that a sampled unflagged one stands for, over those that a flagged one does

    @classmethod
    def draw(cls, items: Items, embed: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator) -> Self:
        flagged = _some_of(items.flagged, rng)
        unflagged = _some_of(items.unflagged, rng)
        labelled = _some_of(np.flatnonzero(items.is_labelled), rng)
        rows = np.sort(np.concatenate([flagged, unflagged, labelled]))
        is_flagged = items.is_flagged[rows]

        # Directions are measured from the middle of the familiar items, if there are any.
        embeddings = np.asarray(embed(rows), np.float32)
        familiar = embeddings[~is_flagged] if len(flagged) < len(rows) else embeddings
        origin = familiar.mean(axis=0)

        items_per_unflagged = (len(items) - len(items.flagged)) / max(np.sum(~is_flagged), 1)
        return cls(
            rows=rows,
            points=unit(embeddings - origin),
            is_labelled=items.is_labelled[rows],
            is_flagged=is_flagged,
            origin=origin,
            embed=embed,
            unflagged_weight=items_per_unflagged * len(flagged) / max(len(items.flagged), 1),
        )

    def points_of(self, rows: np.ndarray) -> np.ndarray:
        """The points of any items, sampled or not."""
        return unit(np.asarray(self.embed(rows), np.float32) - self.origin)

    def nearest_labelled(self, points: np.ndarray, count: int) -> np.ndarray:
        """For each point, the rows of the `count` nearest labelled items in the sample."""
        return self.rows[self.is_labelled][nearest(points, self.points[self.is_labelled], count)]


def _some_of(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(rows, min(len(rows), MOST_OF_A_KIND), replace=False)
