"""Unknown classes show as clusters of the pool that hold fewer labels than a known class would put there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from graphken.arrays import Matrix, Vector
from graphken.core.method import TrainingLabels
from graphken.features.clusters import sums_by, with_free_centres
from graphken.features.embedding import unit

FREE_CLUSTERS = (1, 2, 3, 4)  # per known class; nobody knows how many unknown classes there are
MOST_CLASSES_COUNTED = 32  # for the number of free clusters, which sets the time
SMALLEST_MEAN_CLUSTER = 10  # items
ROUNDS = 8  # of k-means; many rough clusterings serve better than a few converged ones

# Temperatures of softmaxes over cosines.
MEMBERSHIP = 0.05  # at which items are counted into clusters
REACH = 0.1  # at which clusters vouch for items
NEARBY_CLASSES = 0.2  # at which a cluster without labels borrows the label rate of the classes near it

PRIOR_LABELS = 0.3  # A cluster too small to expect a label is presumed known.
ENOUGH_LABELS = 2 / 3  # of those expected make a cluster wholly known

Views = Mapping[str, np.ndarray]  # by name: a unit row per item


class ClusterScores(NamedTuple):
    surprise: np.ndarray  # minus the log of the probability that an item's cluster is of a known class
    distance: np.ndarray  # from the nearest cluster that is likely known


@dataclass(frozen=True, eq=False)
class Clustering:
    """Spherical k-means with a centre tied to each known class and some free ones."""

    centres: Matrix
    labels_held: Vector  # by each cluster
    labels_enough: Vector  # to make it wholly known; none for a cluster that is tied to a class
    reach: float

    @classmethod
    def fit(cls, points: np.ndarray, labels: TrainingLabels, rng: np.random.Generator, free_count: int) -> Self:
        tied = slice(labels.class_count)
        class_means = unit(sums_by(labels.classes, points[labels.rows], labels.class_count))
        centres = with_free_centres(points, class_means, free_count, rng)
        for _ in range(ROUNDS):
            cluster = (points @ centres.T).argmax(axis=1)
            cluster[labels.rows] = labels.classes
            centres = unit(sums_by(cluster, points, len(centres)))
            centres[tied] = unit(centres[tied] + class_means)
        return cls(centres, *_labels_held_and_enough(points, labels, centres, class_means), REACH)

    @property
    def knownness(self) -> np.ndarray:
        """From 0 to 1, for each cluster."""
        return _knownness(self.labels_held, self.labels_enough)

    def held_out_scores(self, labelled: np.ndarray) -> np.ndarray:
        """The surprise of labelled points, with each taken out of the count. It still pulled on a centre."""
        similarity = self.centres @ labelled.T
        held_without = (self.labels_held[:, None] - _softmax_down(similarity, MEMBERSHIP)).clip(min=0)
        knownness = _knownness(held_without, self.labels_enough[:, None])
        return -np.log((knownness * _softmax_down(similarity, self.reach)).sum(axis=0))

    def scores(self, points: np.ndarray) -> ClusterScores:
        likely_known = self.knownness > 0.5
        known_first = np.argsort(~likely_known, kind="stable")
        logits = self.centres[known_first] * np.float32(1 / self.reach) @ points.T
        distance = 1 - self.reach * logits[: likely_known.sum()].max(axis=0)
        # Cosines cannot overflow, so the softmax needs no shift, and only its two sums are kept.
        summing = np.vstack([self.knownness[known_first], np.ones_like(likely_known)])
        vouched, total = summing @ np.exp(logits, out=logits)
        return ClusterScores(-np.log(vouched / total), distance)


@dataclass(frozen=True, eq=False)
class UnlabelledClusters:
    """The mean over many clusterings of several sizes, in several views of the items."""

    clusterings: dict[str, list[Clustering]]

    @classmethod
    def fit(cls, views: Views, labels: TrainingLabels, rng: np.random.Generator, counts: Mapping[str, int]) -> Self:
        """`counts` says how many clusterings to make of each view."""
        clusterings = {}
        for name, count in counts.items():
            points = views[name]
            per_class = np.resize(rng.permutation(FREE_CLUSTERS), count)
            free_counts = per_class * min(labels.class_count, MOST_CLASSES_COUNTED)
            free_counts = free_counts.clip(max=len(points) // SMALLEST_MEAN_CLUSTER)
            clusterings[name] = [Clustering.fit(points, labels, rng, int(free)) for free in free_counts]
        return cls(clusterings)

    def joined_with(self, other: "UnlabelledClusters") -> "UnlabelledClusters":
        names = self.clusterings | other.clusterings
        return UnlabelledClusters(
            {name: self.clusterings.get(name, []) + other.clusterings.get(name, []) for name in names}
        )

    def scores(self, views: Views) -> ClusterScores:
        """Both scores come from one pass over the clusterings."""
        each = [clustering.scores(views[name]) for name, made in self.clusterings.items() for clustering in made]
        return ClusterScores(*np.mean(each, axis=0))

    def score(self, views: Views) -> np.ndarray:
        return self.scores(views).surprise

    def held_out_scores(self, views: Views, labels: TrainingLabels) -> np.ndarray:
        each = []
        for name, made in self.clusterings.items():
            each += [clustering.held_out_scores(views[name][labels.rows]) for clustering in made]
        return np.mean(each, axis=0)


def _knownness(held: np.ndarray, enough: np.ndarray) -> np.ndarray:
    return ((held + PRIOR_LABELS) / np.maximum(enough, held + PRIOR_LABELS)).astype(np.float32)


def _labels_held_and_enough(
    points: np.ndarray, labels: TrainingLabels, centres: np.ndarray, class_means: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Labels are expected at each class's own rate, since a large class may be labelled more thinly."""
    membership = _softmax_down(centres @ points.T, MEMBERSHIP)  # clusters x items
    sizes = membership.sum(axis=1) + 1
    held = sums_by(labels.classes, membership[:, labels.rows].T, labels.class_count)  # classes x clusters
    items_per_label = held.sum(axis=1) / (held**2 / sizes).sum(axis=1)
    class_mix = held + _softmax_down(class_means @ centres.T, NEARBY_CLASSES)
    expected = sizes * class_mix.sum(axis=0) / (items_per_label @ class_mix)
    enough = ENOUGH_LABELS * (expected + PRIOR_LABELS)
    enough[: labels.class_count] = 0
    return held.sum(axis=0), enough


def _softmax_down(similarity: np.ndarray, temperature: float) -> np.ndarray:
    """A softmax down the columns, which NumPy does much faster than along short rows."""
    raised = np.exp((similarity - similarity.max(axis=0)) * np.float32(1 / temperature))
    return np.divide(raised, raised.sum(axis=0), out=raised)
