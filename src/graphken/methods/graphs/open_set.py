"""The core of the default for whole graphs: it weighs views of the items, then classifies and scores.

Two kinds of evidence make the score. Unknown items that are common form clusters without labels. Rare ones form
no cluster, but lie far from the known classes. The second counts for more the fewer unknowns the first finds.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from graphken.core.method import Output, TrainingLabels
from graphken.evidence.class_means import ClassMeans, share_far_from_labels
from graphken.evidence.clusters import ClusterScores, UnlabelledClusters
from graphken.evidence.evidence import Scorer
from graphken.evidence.weighing import Scores, WeightedSum
from graphken.learners.kernel_ridge import KernelRidge
from graphken.learners.learner import Learner
from graphken.learners.probabilities import Probabilities
from graphken.methods.sampling import SAMPLE, sample
from graphken.methods.view_weights import Views, ViewWeights, join, rounded

LEARNER: Learner = KernelRidge

# Distances count in full while the unknowns are rare, and hardly at all once they are common enough to form clusters.
RARE_SHARE = 0.08
COMMON_SHARE = 0.2
IMPORTANCE_WHEN_RARE = 0.3
IMPORTANCE_WHEN_COMMON = 0.005
SUM_OF_ESTIMATES_COUNTED = 0.75  # The two estimates of the unknown share partly count the same items.
CLEAR_CLASSES = 0.5  # the share of the labels' variance explained, from which classes count as forming clusters

LABEL_MEANS_IMPORTANCE = 0.2  # when the clusters say nothing
PLAIN_VIEW_QUALITY = 0.5  # of the best view's, under which that one stands in for the plain view

# When the summary names one kind of evidence.
MAINLY_DISTANCE = 0.2  # its importance
MAINLY_CLUSTERS = 0.5  # the doubt


class Points(NamedTuple):
    """Some items, as unit rows."""

    by_view: dict[str, np.ndarray]  # in each view that is used
    joined: np.ndarray  # in all of those side by side
    plain: np.ndarray  # in a view that is not stretched to bring out clusters

    @classmethod
    def of(cls, views: Views, weights: ViewWeights, plain_view: str, rows: np.ndarray) -> Self:
        by_view = {name: weights.points(views, name, rows) for name in weights.views}
        plain = by_view[plain_view] if plain_view in by_view else weights.points(views, plain_view, rows)
        return cls(by_view, join(by_view, weights.views), plain)


@dataclass(frozen=True, eq=False)
class Distances:
    """The evidence for unknowns that form no cluster. A new kind is a field here, with its score and importance."""

    pool_means: ClassMeans
    label_means: ClassMeans

    def scores(self, points: Points, outputs: np.ndarray, clusters: ClusterScores) -> Scores:
        on_points: dict[str, tuple[Scorer[np.ndarray], np.ndarray]] = {
            "pool means": (self.pool_means, points.joined),
            "label means": (self.label_means, points.plain),
        }
        scores = {name: evidence.score(rows) for name, (evidence, rows) in on_points.items()}
        return scores | {"known clusters": clusters.distance, "classifier": -outputs.max(axis=1)}


@dataclass(frozen=True, eq=False)
class OpenSet:
    weights: ViewWeights
    plain_view: str
    classifier: KernelRidge
    probabilities: Probabilities
    clusters: UnlabelledClusters
    distances: Distances
    distance_weights: WeightedSum
    doubt: float  # from 0, where clusters part known from unknown sharply, to 1, where they say nothing
    chosen: dict[str, Any]  # for the summary

    @classmethod
    def fit(
        cls,
        views: Views,
        plain_view: str,
        item_count: int,
        labels: TrainingLabels,
        rng: np.random.Generator,
        clusterings: int,
        repeats: np.ndarray | None = None,
    ) -> Self:
        """`repeats` says how many items of the pool each one stands for, which counts in the pool's class mix."""
        rows, labels = sample(np.delete(np.arange(item_count), labels.rows), labels, SAMPLE, rng)
        pool = slice(len(labels.rows), None)

        weights = ViewWeights.fit(views, rows[labels.rows], labels.classes)
        explained = weights.explained[weights.best]
        if weights.explained[plain_view] < PLAIN_VIEW_QUALITY * explained:
            plain_view = weights.best
        points = Points.of(views, weights, plain_view, rows)

        counts = {name: max(round(clusterings * weight), 1) for name, weight in weights.views.items()}
        clusters = UnlabelledClusters.fit(points.by_view, labels, rng, counts)
        cluster_scores = clusters.scores(points.by_view)
        doubt = float(max(0, 1 - cluster_scores.surprise.std()))
        share_in_clusters = float(1 - np.exp(-cluster_scores.surprise).mean())
        # The square of the probability of being known, so that doubtful items count for little.
        known = np.exp(-2 * cluster_scores.surprise)

        classifier: Any
        classifier, held_out = LEARNER.fit(points.joined[labels.rows], labels.classes, rng)
        outputs = classifier.outputs(points.joined)
        probabilities = Probabilities.fit(held_out, labels.classes)
        closest = probabilities.transform(outputs).argmax(axis=1)
        closest[labels.rows] = labels.classes
        in_class_mix = known if repeats is None else known * repeats[rows]
        has_one_class = labels.class_count == 1
        adapted = None if has_one_class else probabilities.adapted(held_out, outputs[pool], in_class_mix[pool])

        distances = Distances(
            pool_means=ClassMeans.of_pool(points.joined, closest, labels.class_count, known),
            label_means=ClassMeans.fit(points.plain, labels, rng),
        )
        # Nothing shows whether a single class forms a cluster, so it is taken to.
        clarity = 1.0 if has_one_class else min(1, explained / CLEAR_CLASSES)
        for_rare = _importance_for_rare(share_in_clusters, share_far_from_labels(points.plain, labels), clarity)
        importance = {
            "known clusters": for_rare,
            "pool means": for_rare,
            "classifier": for_rare,
            "label means": LABEL_MEANS_IMPORTANCE * doubt,
        }
        distance_weights = WeightedSum.fit(distances.scores(points, outputs, cluster_scores), importance)

        chosen = {
            "views": rounded(weights.views),
            "features": rounded(weights.block_shares()),
            "label_variance_explained": round(explained, 2),
            "share_in_unlabelled_clusters": round(share_in_clusters, 3),
            "evidence": _main_evidence(for_rare, doubt),
            "adapted_to_class_mix": adapted is not None,
        }
        if has_one_class:
            del chosen["label_variance_explained"], chosen["adapted_to_class_mix"]
        return cls(
            weights=weights,
            plain_view=plain_view,
            classifier=classifier,
            probabilities=adapted or probabilities,
            clusters=clusters,
            distances=distances,
            distance_weights=distance_weights,
            doubt=doubt,
            chosen=chosen,
        )

    def apply(self, views: Views, rows: np.ndarray) -> Output:
        points = Points.of(views, self.weights, self.plain_view, rows)
        outputs = self.classifier.outputs(points.joined)
        cluster_scores = self.clusters.scores(points.by_view)
        distance = self.distance_weights.score(self.distances.scores(points, outputs, cluster_scores))
        return Output(self.probabilities.transform(outputs), cluster_scores.surprise + distance, points.joined)


def _importance_for_rare(share_in_clusters: float, share_far: float, clarity: float) -> float:
    """Finding no clusters without labels shows that unknowns are rare only on two conditions.

    The classes must form clusters at all, and the pool must lie as near to the labels as they lie to each other.
    """
    unknown_share = max(share_in_clusters, SUM_OF_ESTIMATES_COUNTED * (share_in_clusters + share_far))
    by_share = np.interp(unknown_share, [RARE_SHARE, COMMON_SHARE], [IMPORTANCE_WHEN_RARE, IMPORTANCE_WHEN_COMMON])
    return float(by_share * clarity**2)


def _main_evidence(for_rare: float, doubt: float) -> str:
    if for_rare > MAINLY_DISTANCE:
        return "distance"
    return "clusters" if doubt < MAINLY_CLUSTERS else "clusters and distance"
