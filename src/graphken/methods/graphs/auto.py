"""The default: features weighed by the labels, a graph of similar graphs, and the open-set scorer. No network.

Similar graphs are linked, which makes the task one about nodes: features are smoothed over the links, and graphs that
walks from the labels seldom reach are unfamiliar. Where the walks show no unknowns, distance counts instead.
Labels of a single class cannot weigh the features, and there the distance to the nearest labels leads, as in screening.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import entr

from graphken.arrays import Hashes, Matrix, Vector
from graphken.core import operators
from graphken.core.method import BaseMethod, Output, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.evidence.reach import Links, Reach
from graphken.evidence.span import OutsideSpan
from graphken.evidence.weighing import WeightedSum
from graphken.features import neighbours
from graphken.features.embedding import Compaction, unit
from graphken.features.graphs.blocks import MEASURES, Features, features_of
from graphken.features.graphs.relevance import RelevantMeasures
from graphken.features.graphs.subtrees import places_of
from graphken.methods import sampling
from graphken.methods.graphs.open_set import OpenSet
from graphken.methods.screen import auto as screening
from graphken.methods.screen.base import one_class
from graphken.methods.settings import Count, Share
from graphken.methods.view_weights import OVERLAPPING_BLOCKS, Views, explained_by_each, join, rounded
from graphken.runtime import sweeps

OWN_WIDTHS = 2  # The joined blocks keep this many times the columns of one.
SMOOTHING_STEPS = 10
SMOOTHED_WHITENING = 0.3
CLEAR_ADVANTAGE = 0.1  # By this much in rank, labels reach each other better than a pool with many unknowns.
SMALLEST_DEVIATION = 1e-3  # of a kind of evidence over the pool

# How much each kind of evidence counts when the walks show no unknowns, and when they clearly show many.
IMPORTANCE = {
    "open set": (1.0, 1.0),
    "remoteness": (0.2, 1.5),
    "outside span": (1.2, 0.0),
    "entropy": (0.7, 0.4),
}
IMPORTANCE_WITH_ONE_CLASS = {
    "nearest labels": (1.0, 1.0),
    "open set": (0.0, 0.3),
    "remoteness": (0.0, 0.5),
    "outside span": (0.0, 0.5),
}
RANK_DEVIATION = 12**-0.5  # of one label's rank in a pool that has no unknowns


class Prepared(NamedTuple):
    graphs: PackedGraphs
    features: Features


class Placed(NamedTuple):
    """Some graphs, as the scorer sees them."""

    own: np.ndarray  # their points
    near: np.ndarray  # their points, smoothed over the links
    remoteness: np.ndarray  # from the labels, along the links


@dataclass(frozen=True, eq=False)
class Embedding:
    """From a graph's features to one point, with each block weighed by how well it predicts the labels."""

    measures: RelevantMeasures
    block_weights: dict[str, float]
    compaction: Compaction

    @classmethod
    def fit_transform(
        cls, features: Features, rows: np.ndarray, labels: TrainingLabels, width: int
    ) -> tuple[Self, np.ndarray]:
        """The labels are numbered by their places in `rows`."""
        measures = RelevantMeasures.fit(features.measures[rows], labels)
        blocks = _blocks(features, measures, rows)
        weights = OVERLAPPING_BLOCKS.shares(explained_by_each(blocks, labels.rows, labels.classes), len(labels.rows))
        compaction, points = Compaction.fit_transform(join(blocks, weights), width, whitening=0.0)
        return cls(measures, weights, compaction), points

    def transform(self, features: Features, rows: np.ndarray) -> np.ndarray:
        return self.compaction.transform(join(_blocks(features, self.measures, rows), self.block_weights))


@dataclass(frozen=True, eq=False)
class LinkedGraphs:
    """The graphs that a fit linked to each other."""

    signatures: Hashes
    own: Matrix
    near: Matrix
    remoteness: Vector

    def placed(self, own: np.ndarray, signatures: np.ndarray, neighbour_count: int) -> Placed:
        """One of these graphs takes its own place. Any other takes the mean of its nearest among them."""
        order = np.argsort(self.signatures)
        places = places_of(signatures, self.signatures[order])
        near = self.near[order[places]]
        remoteness = self.remoteness[order[places]]
        is_other = places < 0
        if is_other.any():
            nearest = neighbours.nearest(own[is_other], self.own, neighbour_count)
            mean = operators.row_normalised(neighbours.by_rank(nearest, len(self.own)))
            near[is_other] = unit(mean @ self.near)
            remoteness[is_other] = mean @ self.remoteness
        return Placed(own, near, remoteness)


@dataclass(frozen=True, eq=False)
class AutoFit:
    embedding: Embedding
    linked: LinkedGraphs
    open_set: OpenSet
    span: OutsideSpan
    nearest_labels: screening.AutoFit | None  # for labels of a single class
    weights: WeightedSum
    many_unknowns: float  # how clearly the walks show them, from 0 to 1


@dataclass(frozen=True)
class Auto(BaseMethod[None, AutoFit]):
    width: Count = 64
    neighbours: Count = 15
    smoothing: Share = 0.8
    clusterings: Count = 8
    sample: Count = 5000  # The links are among this many unlabelled graphs; the others attach to them.

    fit_type = AutoFit
    learns_from_pool = True
    takes_one_class = True

    def prepare(self, data: PackedGraphs, learned: None = None) -> Prepared:
        return Prepared(data, features_of(data, self.width))

    def fit(self, prepared: Prepared, training_labels: TrainingLabels, rng: np.random.Generator) -> AutoFit:
        graphs, features = prepared
        rows, labels, repeats = self._sample(features.signatures, training_labels, rng)
        embedding, own = Embedding.fit_transform(features, rows, labels, OWN_WIDTHS * self.width)
        adjacency = neighbours.mutual_graph(own, self.neighbours)
        near = self._smoothed(own, adjacency)

        views = _views(own, near)
        scorer = OpenSet.fit(views, "own", len(rows), labels, rng, self.clusterings, repeats)
        span = OutsideSpan.fit(own, labels, rng)
        links = Links(operators.row_normalised(adjacency).__matmul__, len(rows))
        reach = Reach.fit(links, labels, rng)
        placed = Placed(own, near, reach.score(links))

        scores = _scores(scorer.apply(views, np.arange(len(rows))), span, placed)
        advantage = reach.advantage(links)
        importance_ranges = IMPORTANCE
        nearest_labels = None
        if labels.class_count == 1:
            labelled = graphs.take(training_labels.rows)
            nearest_labels = screening.Auto().fit(labelled, one_class(len(labelled)), rng)
            scores["nearest labels"] = _distances(nearest_labels, graphs, rows)
            importance_ranges = IMPORTANCE_WITH_ONE_CLASS
            # Where unknowns are rare the walks only blur that distance, so a standard error is put down to chance.
            advantage = max(0, advantage - RANK_DEVIATION / len(labels.rows) ** 0.5)

        many_unknowns = min(1, advantage / CLEAR_ADVANTAGE)
        importance = {name: few + (many - few) * many_unknowns for name, (few, many) in importance_ranges.items()}
        of_pool = {name: np.delete(values, labels.rows) for name, values in scores.items()}
        weights = WeightedSum.fit(of_pool, importance, SMALLEST_DEVIATION)
        linked = LinkedGraphs(features.signatures[rows], *placed)
        return AutoFit(embedding, linked, scorer, span, nearest_labels, weights, many_unknowns)

    def apply(self, state: AutoFit, prepared: Prepared, rows: np.ndarray) -> Output:
        graphs, features = prepared
        own = state.embedding.transform(features, rows)
        placed = state.linked.placed(own, features.signatures[rows], self.neighbours)
        output = state.open_set.apply(_views(placed.own, placed.near), np.arange(len(rows)))
        scores = _scores(output, state.span, placed)
        if state.nearest_labels is not None:
            scores["nearest labels"] = _distances(state.nearest_labels, graphs, rows)
        return output._replace(score=state.weights.score(scores))

    def chosen(self, state: AutoFit) -> dict[str, Any]:
        walks_lead = state.many_unknowns > 0.5
        if state.nearest_labels is not None:
            return {"evidence": "distance and links to the labels" if walks_lead else "distance to the nearest labels"}
        return {
            "features": rounded(state.embedding.block_weights),
            "label_variance_explained": state.open_set.chosen["label_variance_explained"],
            "evidence": "links to the labels" if walks_lead else "distance",
        }

    def _sample(
        self, signatures: np.ndarray, labels: TrainingLabels, rng: np.random.Generator
    ) -> tuple[np.ndarray, TrainingLabels, np.ndarray]:
        """The rows to learn from, the labels numbered by their places among them, and each row's repeats in the pool.

        Repeats count once, or they would be a cluster of their own. The order is random, since it breaks ties.
        """
        pool = np.delete(np.arange(len(signatures)), labels.rows)
        _, first, counts = np.unique(signatures[pool], return_index=True, return_counts=True)
        repeats = np.ones(len(signatures))
        repeats[pool[first]] = counts
        rows, labels = sampling.sample(pool[first], labels, self.sample, rng)
        shuffle = rng.permutation(len(rows))
        rows = rows[shuffle]
        return rows, labels._replace(rows=shuffle.argsort()[labels.rows]), repeats[rows]

    def _smoothed(self, points: np.ndarray, adjacency: sparse.csr_array) -> np.ndarray:
        """By personalised PageRank."""
        step = operators.symmetrically_normalised(adjacency)
        smoothed = points
        for _ in range(SMOOTHING_STEPS):
            smoothed = self.smoothing * (step @ smoothed) + (1 - self.smoothing) * points
        return Compaction.fit_transform(smoothed, self.width, SMOOTHED_WHITENING)[1]


def _blocks(features: Features, measures: RelevantMeasures, rows: np.ndarray) -> dict[str, np.ndarray]:
    blocks = {name: block[rows] for name, block in features.blocks.items()}
    return blocks | {MEASURES: measures.transform(features.measures[rows])}


def _views(own: np.ndarray, near: np.ndarray) -> Views:
    return {"own": {"all": own}, "near": {"all": near}}


def _distances(nearest_labels: screening.AutoFit, graphs: PackedGraphs, rows: np.ndarray) -> np.ndarray:
    blocks = sweeps.blocks(len(rows), screening.POINTS_AT_ONCE)
    return np.concatenate([screening.Auto().apply(nearest_labels, graphs, rows[block]).score for block in blocks])


def _scores(output: Output, span: OutsideSpan, placed: Placed) -> dict[str, np.ndarray]:
    return {
        "open set": output.score,
        "remoteness": placed.remoteness,
        "outside span": span.score(placed.own),
        "entropy": entr(output.probabilities).sum(axis=1),
    }
