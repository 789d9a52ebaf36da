"""Unknown classes show as clusters of the pool that hold fewer labels than a known class would put there."""

import numpy as np
from scipy import sparse

from graphken.method import State, TrainingLabels
from graphken.scores.embedding import unit

ROUNDS = 8
MEMBERSHIP = 0.05  # the temperature at which items are counted into clusters
REACH = 0.1  # the softer one at which clusters vouch for items
PRIOR_LABELS = 0.3  # A cluster too small to expect a label is presumed known.
ENOUGH = 2 / 3  # of the expected labels make a cluster wholly known


def shares(similarity: np.ndarray, temperature: float) -> np.ndarray:
    """A softmax down the columns, which NumPy does much faster than along short rows."""
    raised = np.exp((similarity - similarity.max(0)) * np.float32(1 / temperature))
    return np.divide(raised, raised.sum(0), out=raised)


def sums_by(groups: np.ndarray, points: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    if len(groups) and not 0 <= groups.min() <= groups.max() < count:  # SciPy would write outside its array.
        raise IndexError(f"groups must be below {count}")
    weights = np.ones(len(groups), np.float32) if weights is None else weights
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (count, len(groups))) @ points


def fit(points: np.ndarray, labels: TrainingLabels, free: int, rng: np.random.Generator) -> State:
    """Spherical k-means with a centre tied to each known class and `free` more, and how known each cluster is."""
    known = labels.class_count
    seeds = unit(sums_by(labels.classes, points[labels.rows], known))
    centres = with_free_centres(points, seeds, free, rng)
    for _ in range(ROUNDS):
        nearest = (points @ centres.T).argmax(1)
        nearest[labels.rows] = labels.classes
        centres = unit(sums_by(nearest, points, len(centres)))
        centres[:known] = unit(centres[:known] + seeds)
    return {"centres": centres, "knownness": _knownness(points, labels, centres, seeds)}


def scores(state: State, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Minus the log of the chance that each point's cluster is known, and its distance from the known clusters."""
    known = state["knownness"] > 0.5
    order = np.argsort(~known, kind="stable")
    scaled = state["centres"][order] * np.float32(1 / REACH) @ points.T
    distance = 1 - REACH * scaled[: known.sum()].max(0)
    # Cosines cannot overflow, so the softmax needs no shift, and only its two sums are kept.
    vouched, total = np.vstack([state["knownness"][order], np.ones_like(known)]) @ np.exp(scaled, out=scaled)
    return -np.log(vouched / total), distance


def with_free_centres(points: np.ndarray, seeds: np.ndarray, free: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++: each new centre is drawn in proportion to its distance from the centres so far."""
    candidates = points[rng.choice(len(points), min(len(points), 2000), replace=False)]
    distances, centres = 1 - (seeds @ candidates.T).max(0), list(seeds)
    for draw in rng.random(free):
        ladder = np.cumsum(distances.clip(1e-6), dtype=float)
        centres.append(candidates[np.searchsorted(ladder, draw * ladder[-1])])
        distances = np.minimum(distances, 1 - candidates @ centres[-1])
    return np.array(centres)


def _knownness(points: np.ndarray, labels: TrainingLabels, centres: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Labels held over labels expected, at each class's own rate: a large class is labelled more thinly."""
    members = shares(centres @ points.T, MEMBERSHIP)
    sizes = members.sum(1) + 1
    held = sums_by(labels.classes, members[:, labels.rows].T, labels.class_count)  # classes x clusters
    items_per_label = held.sum(1) / (held**2 / sizes).sum(1)
    class_mix = held + shares(seeds @ centres.T, 0.2)  # A cluster with no labels goes by the classes it lies near.
    expected = sizes * class_mix.sum(0) / (items_per_label @ class_mix)
    knownness = np.minimum(1, (held.sum(0) + PRIOR_LABELS) / (expected + PRIOR_LABELS) / ENOUGH)
    knownness[: labels.class_count] = 1
    return knownness.astype(np.float32)
