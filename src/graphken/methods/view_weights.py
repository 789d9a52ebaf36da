"""Which views of the items to use, and how much, by how well each predicts the training labels."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from graphken.learners.ridge import variance_explained

Blocks = Mapping[str, Any]
"""By block of features: a matrix with a unit row per item. Blocks add to one another."""
Views = Mapping[str, Blocks]
"""By view. Views are alternative pictures of the same blocks."""

LUCK = 2.0  # By chance, the share of variance explained reaches about this over the number of labels.


class Weighing(NamedTuple):
    """Soft weights, since picking one winner on a few dozen labels is mostly luck."""

    power: int  # A weight is this power of the share of the labels' variance explained.
    smallest: float  # Under this share of the largest weight, a part is left out.

    def shares(self, explained: Mapping[str, float], label_count: int) -> dict[str, float]:
        weights = {name: (share + LUCK / label_count) ** self.power for name, share in explained.items()}
        cut = self.smallest * max(weights.values())
        kept = {name: weight for name, weight in weights.items() if weight >= cut}
        return {name: weight / sum(kept.values()) for name, weight in kept.items()}


# The more that parts overlap in what they say, the less is lost by weighing them sharply.
DISTINCT_BLOCKS = Weighing(power=2, smallest=0.05)
OVERLAPPING_BLOCKS = Weighing(power=3, smallest=0.1)
VIEWS = Weighing(power=4, smallest=0.25)


@dataclass(frozen=True, eq=False)
class ViewWeights:
    views: dict[str, float]  # of those that are used
    blocks: dict[str, dict[str, float]]  # within every view
    explained: dict[str, float]  # the share of the labels' variance that each view explains

    @classmethod
    def fit(cls, views: Views, rows: np.ndarray, classes: np.ndarray) -> Self:
        block_weights = {}
        explained = {}
        for name, blocks in views.items():
            alone = explained_by_each(blocks, rows, classes)
            weights = block_weights[name] = DISTINCT_BLOCKS.shares(alone, len(rows))
            if len(weights) == 1:
                explained[name] = max(alone.values())
            else:
                explained[name] = variance_explained(_joined_rows(blocks, weights, rows), classes)
        return cls(VIEWS.shares(explained, len(rows)), block_weights, explained)

    @property
    def best(self) -> str:
        return max(self.explained, key=self.explained.__getitem__)

    def points(self, views: Views, name: str, rows: np.ndarray) -> np.ndarray:
        """The rows in one view, used or not."""
        return _joined_rows(views[name], self.blocks[name], rows)

    def block_shares(self) -> dict[str, float]:
        """How much each block counts, over all the views that are used."""
        shares: dict[str, float] = defaultdict(float)
        for view, view_weight in self.views.items():
            for block, weight in self.blocks[view].items():
                shares[block] += view_weight * weight
        return dict(shares)


def explained_by_each(blocks: Blocks, rows: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    return {name: variance_explained(points[rows], classes) for name, points in blocks.items()}


def join(parts: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    """The weighted parts side by side, so that the cosine is the weighted mean of the parts' cosines."""
    if len(weights) == 1:
        return parts[next(iter(weights))]
    return np.hstack([parts[name] * np.float32(weight**0.5) for name, weight in weights.items()])


def rounded(shares: Mapping[str, float]) -> dict[str, float]:
    """For the summary."""
    return {name: round(share, 2) for name, share in shares.items()}


def _joined_rows(blocks: Blocks, weights: Mapping[str, float], rows: np.ndarray) -> np.ndarray:
    return join({name: blocks[name][rows] for name in weights}, weights)
