"""Nodes that short random walks from the labels seldom reach are unfamiliar, whatever their features say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from graphken.arrays import Integers
from graphken.core.method import TrainingLabels
from graphken.learners.parts import PARTS

STEPS = 30
DAMPING = 0.97  # the probability that a walk goes on; so high that a few labels cover their whole class
FLOOR = 0.05  # of the mean PageRank, so that nodes which no walk reaches have a finite score


class Links(NamedTuple):
    neighbour_mean: Callable[[np.ndarray], np.ndarray]  # from columns of values to their means around each node
    node_count: int


@dataclass(frozen=True, eq=False)
class Reach:
    """Personalised PageRank from the labels."""

    rows: Integers  # of the labels, in a random order
    steps: int = STEPS
    damping: float = DAMPING
    floor: float = FLOOR

    @classmethod
    def fit(cls, links: Links, labels: TrainingLabels, rng: np.random.Generator) -> Self:
        return cls(rng.permutation(labels.rows))

    def score(self, links: Links) -> np.ndarray:
        starts = np.zeros((links.node_count, 1), np.float32)
        starts[self.rows] = 1
        page_rank = self._page_rank(links, starts)[:, 0]
        return -np.log(page_rank / page_rank.mean() + self.floor)

    def held_out_scores(self, links: Links, labels: TrainingLabels) -> np.ndarray:
        part, from_each = self._from_each_part(links)
        from_all = from_each.sum(axis=1)
        from_others = from_all.copy()
        from_others[self.rows] -= from_each[self.rows, part]
        return -np.log(from_others[labels.rows].clip(min=0) * PARTS / (PARTS - 1) / from_all.mean() + self.floor)

    def advantage(self, links: Links) -> float:
        """By how much better, in rank from 0 to a half, labels reach other labels than they reach the pool."""
        part, from_each = self._from_each_part(links)
        from_all = from_each.sum(axis=1)
        ranks: list[float] = []
        for number in range(PARTS):
            from_others = from_all - from_each[:, number]
            pool = np.sort(np.delete(from_others, self.rows))
            held_out = from_others[self.rows[part == number]]
            ranks.extend((np.searchsorted(pool, held_out, "left") + np.searchsorted(pool, held_out, "right")) / 2)
        pool_size = max(links.node_count - len(self.rows), 1)
        return float(max(0, np.mean(ranks) / pool_size - 0.5))

    def _from_each_part(self, links: Links) -> tuple[np.ndarray, np.ndarray]:
        """Each label's part, and a column of PageRank for each part."""
        part = np.arange(len(self.rows)) % PARTS
        starts = np.zeros((links.node_count, PARTS), np.float32)
        starts[self.rows, part] = 1
        return part, self._page_rank(links, starts)

    def _page_rank(self, links: Links, starts: np.ndarray) -> np.ndarray:
        reached = starts
        for _ in range(self.steps):
            reached = self.damping * links.neighbour_mean(reached) + (1 - self.damping) * starts
        return reached
