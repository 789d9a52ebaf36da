"""A short, varied list of items to label next."""

import numpy as np

from graphken.results.explain.groups import clusters

PER_GROUP, MOST_FROM_GROUPS = 3, 30
VARIED, DOUBTFUL = 6, 4


def picks(
    points: np.ndarray, groups: np.ndarray, high: np.ndarray, confidence: np.ndarray, rng: np.random.Generator
) -> dict[int, str]:
    """Places among some unlabelled items, the most useful first, each with the reason. `high` marks high scores.

    First comes the middle of every group. Then the middle of other parts of each group, in case it holds two classes.
    """
    found: dict[int, str] = {}
    members = [np.flatnonzero(groups == number) for number in range(groups.max(initial=-1) + 1)]
    for count, why in ((1, "typical of group {}"), (PER_GROUP - 1, "another part of group {}")):
        for number, rows in enumerate(members):
            for row in _middles(points, rows, count, rng) if len(found) < MOST_FROM_GROUPS else ():
                found.setdefault(row, why.format(number + 1))
    unusual = np.flatnonzero((groups < 0) & high)
    unsure = np.flatnonzero((groups < 0) & ~high & (confidence < 0.6))
    for rows, count, why in (
        (unusual, VARIED, "unusual, and in no group"),
        (unsure, DOUBTFUL, "between known classes"),
    ):
        for row in _middles(points, rows, count, rng):
            found.setdefault(row, why)
    return found


def _middles(points: np.ndarray, rows: np.ndarray, count: int, rng: np.random.Generator) -> list[int]:
    """The item nearest to the centre of each of `count` clusters, the largest first."""
    if len(rows) <= count:
        return rows.tolist()
    similarity = points[rows] @ clusters(points[rows], count, rng).T
    return rows[similarity.argmax(0)[np.argsort(-np.bincount(similarity.argmax(1), minlength=count))]].tolist()
