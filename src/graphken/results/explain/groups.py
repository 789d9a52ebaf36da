"""Flagged items as candidate new classes: many small clusters, merged while neighbours link them."""

from typing import NamedTuple

import numpy as np

from graphken.features.clusters import sums_by, with_free_centres
from graphken.features.embedding import unit
from graphken.features.neighbours import nearest

UNGROUPED = -1
PIECES, NEIGHBOURS = 30, 40
LINKED = 0.3  # Clusters merge while the links between them are this share of what chance would give.
MOSTLY_FLAGGED = 0.5  # of the items around a small cluster, or its flags are strays from a known class
SMALLEST = 5


class Groups(NamedTuple):
    centres: np.ndarray  # a row per group, the largest first
    pieces: np.ndarray  # the centres of the small clusters, and then of the unflagged items' clusters
    scattered: np.ndarray  # which of those belong to no group

    def of(self, points: np.ndarray) -> np.ndarray:
        if not len(self.centres):
            return np.full(len(points), UNGROUPED)
        return np.where(
            self.scattered[(points @ self.pieces.T).argmax(1)], UNGROUPED, (points @ self.centres.T).argmax(1)
        )


def find_groups(flagged: np.ndarray, others: np.ndarray, weight: float, rng: np.random.Generator) -> Groups:
    """From samples of the flagged items and of the rest, as unit rows. One of `others` stands for `weight` flagged."""
    if len(flagged) < SMALLEST:
        return Groups(flagged[:0], flagged[:0], np.zeros(0, bool))
    pieces = clusters(flagged, int(np.clip(len(flagged) // (2 * SMALLEST), 1, PIECES)), rng)
    pieces = pieces[np.bincount((flagged @ pieces.T).argmax(1), minlength=len(pieces)) >= 3]
    piece = (flagged @ pieces.T).argmax(1)
    sizes = np.bincount(piece, minlength=len(pieces))
    around: np.ndarray = np.zeros(len(pieces))
    every = pieces
    if len(others):
        every = np.vstack([pieces, clusters(others, int(np.clip(len(others) // 40, 1, PIECES)), rng)])
        around = weight * np.bincount((others @ every.T).argmax(1), minlength=len(every))[: len(pieces)]
    scattered = sizes < MOSTLY_FLAGGED * (sizes + around)
    scattered = np.pad(scattered, (0, len(every) - len(pieces)), constant_values=True)
    piece = (flagged @ every.T).argmax(1)
    points, piece = flagged[~scattered[piece]], piece[~scattered[piece]]
    if len(points) < SMALLEST:
        return Groups(flagged[:0], every, scattered)
    group = _merged(points, piece)
    for _ in range(3):
        sizes = np.bincount(group)
        order = np.argsort(-sizes, kind="stable")[: max(1, np.sum(sizes >= SMALLEST))]
        centres = unit(sums_by(group, points, len(sizes)))[order]
        group = (points @ centres.T).argmax(1)
    return Groups(centres, every, scattered)


def clusters(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Centres by spherical k-means."""
    centres = with_free_centres(points, points[rng.integers(len(points), size=1)], count - 1, rng)
    for _ in range(12):
        centres = unit(sums_by((points @ centres.T).argmax(1), points, count))
    return centres


def _merged(points: np.ndarray, piece: np.ndarray) -> np.ndarray:
    count, closest = piece.max() + 1, nearest(points, points, 1 + int(np.clip(len(points) // 20, 10, NEIGHBOURS)))
    links = np.bincount((piece[:, None] * count + piece[closest[:, 1:]]).ravel(), minlength=count**2).reshape(count, -1)
    links, group = (links + links.T) / (2 * links.sum()), np.arange(count)
    while True:
        ratios = links / np.outer(links.sum(1), links.sum(1)).clip(1e-12) * (1 - np.eye(count))
        if ratios.max() < LINKED:
            return group[piece]
        kept, gone = np.unravel_index(ratios.argmax(), ratios.shape)
        links[kept] += links[gone]
        links[:, kept] += links[:, gone]
        links[gone], links[:, gone], group[group == gone] = 0, 0, kept
