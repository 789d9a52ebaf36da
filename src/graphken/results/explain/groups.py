"""Flagged items as candidate new classes: many small clusters, merged while neighbours link them.

The small clusters are called pieces. All points are of unit length, so a product is a cosine similarity.
"""

from typing import NamedTuple

import numpy as np

from graphken.features.clusters import sums_by, with_free_centres
from graphken.features.embedding import unit
from graphken.features.neighbours import nearest

UNGROUPED = -1
SMALLEST_GROUP = 5
SMALLEST_PIECE = 3
MOST_PIECES = 30  # of the flagged items, and as many of the others
FLAGGED_PER_PIECE = 2 * SMALLEST_GROUP
OTHERS_PER_PIECE = 40
MOSTLY_FLAGGED = 0.5  # of the items around a piece, or its flags are strays from a known class

# Each point links to its nearest neighbours: one for every so many points, within these bounds.
POINTS_PER_NEIGHBOUR = 20
FEWEST_NEIGHBOURS = 10
MOST_NEIGHBOURS = 40
LINKED = 0.3  # Pieces merge while the links between them are this share of what chance would give.

K_MEANS_ROUNDS = 12
REFINING_ROUNDS = 3  # of k-means on the merged groups


class Groups(NamedTuple):
    centres: np.ndarray  # a row per group, the largest first
    pieces: np.ndarray  # the centres of the flagged items' pieces, and then of the other items'
    scattered: np.ndarray  # which of those belong to no group

    def of(self, points: np.ndarray) -> np.ndarray:
        """Each point's group, or UNGROUPED."""
        if not len(self.centres):
            return np.full(len(points), UNGROUPED)
        is_scattered = self.scattered[_closest(points, self.pieces)]
        return np.where(is_scattered, UNGROUPED, _closest(points, self.centres))


def find_groups(flagged: np.ndarray, others: np.ndarray, weight: float, rng: np.random.Generator) -> Groups:
    """From samples of the flagged items and of the rest. One of `others` stands for `weight` flagged ones."""
    no_centres = flagged[:0]
    if len(flagged) < SMALLEST_GROUP:
        return Groups(no_centres, no_centres, np.zeros(0, bool))
    pieces, scattered = _pieces(flagged, others, weight, rng)
    piece_of = _closest(flagged, pieces)
    is_member = ~scattered[piece_of]
    members = flagged[is_member]
    if len(members) < SMALLEST_GROUP:
        return Groups(no_centres, pieces, scattered)
    group_of = _merged(members, piece_of[is_member])
    return Groups(_refined_centres(members, group_of), pieces, scattered)


def spherical_k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The centres of `count` clusters."""
    first_centre = points[rng.integers(len(points), size=1)]
    centres = with_free_centres(points, first_centre, count - 1, rng)
    for _ in range(K_MEANS_ROUNDS):
        centres = unit(sums_by(_closest(points, centres), points, count))
    return centres


def _closest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T).argmax(axis=1)


def _sizes(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.bincount(_closest(points, centres), minlength=len(centres))


def _cut_up(points: np.ndarray, points_per_piece: int, rng: np.random.Generator) -> np.ndarray:
    count = int(np.clip(len(points) // points_per_piece, 1, MOST_PIECES))
    return spherical_k_means(points, count, rng)


def _pieces(
    flagged: np.ndarray, others: np.ndarray, weight: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The centres of all pieces, and which of them can be part of no group."""
    flagged_pieces = _cut_up(flagged, FLAGGED_PER_PIECE, rng)
    flagged_pieces = flagged_pieces[_sizes(flagged, flagged_pieces) >= SMALLEST_PIECE]
    if not len(others):
        return flagged_pieces, np.zeros(len(flagged_pieces), bool)

    other_pieces = _cut_up(others, OTHERS_PER_PIECE, rng)
    pieces = np.vstack([flagged_pieces, other_pieces])
    flagged_around = _sizes(flagged, flagged_pieces)
    others_around = weight * _sizes(others, pieces)[: len(flagged_pieces)]
    holds_strays = flagged_around < MOSTLY_FLAGGED * (flagged_around + others_around)
    return pieces, np.concatenate([holds_strays, np.ones(len(other_pieces), bool)])


def _links_between_pieces(points: np.ndarray, piece_of: np.ndarray) -> np.ndarray:
    """The share of all nearest-neighbour links that joins each pair of pieces. It is symmetric."""
    piece_count = piece_of.max() + 1
    neighbour_count = int(np.clip(len(points) // POINTS_PER_NEIGHBOUR, FEWEST_NEIGHBOURS, MOST_NEIGHBOURS))
    neighbours = nearest(points, points, neighbour_count + 1)[:, 1:]  # The nearest is the point itself.
    pairs = piece_of[:, None] * piece_count + piece_of[neighbours]
    links = np.bincount(pairs.ravel(), minlength=piece_count**2).reshape(piece_count, piece_count)
    return (links + links.T) / (2 * links.sum())


def _merged(points: np.ndarray, piece_of: np.ndarray) -> np.ndarray:
    """Each point's group, after merging the two most strongly linked pieces again and again."""
    links = _links_between_pieces(points, piece_of)
    group_of_piece = np.arange(len(links))
    while True:
        totals = links.sum(axis=1)
        by_chance = np.outer(totals, totals).clip(min=1e-12)
        ratios = links / by_chance
        np.fill_diagonal(ratios, 0)
        if ratios.max() < LINKED:
            return group_of_piece[piece_of]
        kept, absorbed = np.unravel_index(ratios.argmax(), ratios.shape)
        links[kept] += links[absorbed]
        links[:, kept] += links[:, absorbed]
        links[absorbed] = 0
        links[:, absorbed] = 0
        group_of_piece[group_of_piece == absorbed] = kept


def _refined_centres(points: np.ndarray, group_of: np.ndarray) -> np.ndarray:
    """The groups' centres, the largest first. The points of a group that is too small join the others."""
    for _ in range(REFINING_ROUNDS):
        sizes = np.bincount(group_of)
        kept_count = max(1, np.sum(sizes >= SMALLEST_GROUP))
        kept = np.argsort(-sizes, kind="stable")[:kept_count]
        centres = unit(sums_by(group_of, points, len(sizes)))[kept]
        group_of = _closest(points, centres)
    return centres
