"""Unknown classes show as clusters of the pool that hold fewer labels than a known class would put there."""

import numpy as np

from graphken.core.method import State, TrainingLabels
from graphken.features.clusters import sums_by, with_free_centres
from graphken.features.embedding import unit

ROUNDS = 8
MEMBERSHIP = 0.05  # the temperature at which items are counted into clusters
REACH = 0.1  # the softer one at which clusters vouch for items
PRIOR_LABELS = 0.3  # A cluster too small to expect a label is presumed known.
ENOUGH = 2 / 3  # of the expected labels make a cluster wholly known


def shares(similarity: np.ndarray, temperature: float) -> np.ndarray:
    """A softmax down the columns, which NumPy does much faster than along short rows."""
    raised = np.exp((similarity - similarity.max(0)) * np.float32(1 / temperature))
    return np.divide(raised, raised.sum(0), out=raised)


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
