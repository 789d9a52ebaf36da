"""The score: several kinds of evidence that a node is of an unknown class, with weights learned within the fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np

from graphken.arrays import Vector
from graphken.core.method import TrainingLabels
from graphken.evidence.class_means import ClassMeans
from graphken.evidence.clusters import UnlabelledClusters
from graphken.evidence.evidence import Evidence
from graphken.evidence.label_rate import DenseLabelRate, SparseLabelRate
from graphken.evidence.leaf_rate import LeafRate
from graphken.evidence.nearest import Isolation, NearestLabels
from graphken.evidence.reach import Reach
from graphken.evidence.weighing import Scores, WeightedSum
from graphken.learners.blend import Outputs
from graphken.learners.trees import TreesModel
from graphken.methods.nodes.auto.classifier import KERNEL, SVM, TREES, Classes
from graphken.methods.nodes.auto.inputs import Inputs


class Kind(NamedTuple):
    """A kind of evidence, and how much it counts before the labels have had their say."""

    words: str  # for the summary, which adds up the kinds that have the same
    importance: float
    learner: str  # It reads what this learner reads, and counts less as that one predicts the known classes worse.


FEW_LABELS = "few labels among similar nodes"
FAR = "distance from the labels"
DOUBT = "doubt about the class"

CLUSTERS = "clusters"
REACH = "reach"
# A lack of labels is noise if a new class would have drawn few. So it starts below doubt, and the labels raise it.
KINDS = {
    "dense rate": Kind(FEW_LABELS, 0.4, KERNEL),
    "sparse rate": Kind(FEW_LABELS, 0.4, SVM),
    "leaf rate": Kind(FEW_LABELS, 0.4, TREES),
    KERNEL: Kind(DOUBT, 0.7, KERNEL),
    SVM: Kind(DOUBT, 0.8, SVM),
    "nearest labels": Kind(FAR, 0.3, KERNEL),
    "class means": Kind(FAR, 0.2, KERNEL),
    REACH: Kind("few paths from the labels", 0.2, KERNEL),
    "isolation": Kind("isolation", 0.0, KERNEL),
    # Its score is in nats, and varies only as far as clusters do lack labels. So its importance is for each nat.
    CLUSTERS: Kind("clusters without labels", 3.5, KERNEL),
}

FEWEST_IN_CLASS = 3  # With fewer labels, a held-out one looks unknown since its class nearly is.
ITEMS_TO_WEIGH = 5000  # of the sample, and of its labels


class Source(NamedTuple):
    """Fitted evidence, and the form of the nodes that it reads."""

    evidence: Evidence[Any]
    form: Callable[[Inputs], Any]


@dataclass(frozen=True, eq=False)
class Walked:
    """Walks score all nodes at once, so the scores are kept. The features are the nodes' rows in the graph."""

    scores: Vector
    held_out: Vector

    def score(self, rows: np.ndarray) -> np.ndarray:
        return self.scores[rows]

    def held_out_scores(self, rows: np.ndarray, labels: TrainingLabels) -> np.ndarray:
        return self.held_out


class Training(NamedTuple):
    """A fold's sample of nodes, with the labelled ones first."""

    inputs: Inputs
    labels: TrainingLabels
    clusters: UnlabelledClusters
    surprise: np.ndarray  # the clusters' score
    classes: Classes | None  # None with a single class
    trees_per_part: int
    clumped: bool  # whether the labels lie in patches, so that known nodes elsewhere have none near them either

    @property
    def label_weights(self) -> np.ndarray:
        return np.ones(len(self.labels.rows), np.float32) if self.classes is None else self.classes.label_weights


@dataclass(frozen=True, eq=False)
class Novelty:
    sources: dict[str, Source]  # of the kinds that count, apart from the learners' doubt
    weights: WeightedSum
    shares: dict[str, float]  # of the score, by the words for each kind

    @classmethod
    def fit(cls, training: Training, rng: np.random.Generator) -> Self:
        inputs = training.inputs
        labels = training.labels
        sources = dict(_distances(training, rng))
        if not training.clumped:
            sources |= _label_rates(training, rng)
        scores = {name: evidence.score(form(inputs)) for name, (evidence, form) in sources.items()}
        scores[CLUSTERS] = training.surprise
        sources[CLUSTERS] = Source(training.clusters, attrgetter("views"))
        held_out = {name: evidence.held_out_scores(form(inputs), labels) for name, (evidence, form) in sources.items()}
        if training.classes is not None:
            scores |= _doubts(training.classes.outputs)
            held_out |= _doubts(training.classes.held_out)

        # The labels were drawn from all these nodes, so they are among them too, with their honest scores.
        drawn = rng.permutation(len(inputs.rows))[:ITEMS_TO_WEIGH]
        of_all = {name: np.append(held_out[name], scores[name][len(labels.rows) :])[drawn] for name in scores}
        telling = np.flatnonzero(np.bincount(labels.classes)[labels.classes] >= FEWEST_IN_CLASS)
        # A held-out label beside its patch says nothing about known nodes, so clumped labels leave the prior as it is.
        telling = rng.permutation(telling)[: 0 if training.clumped else ITEMS_TO_WEIGH]
        of_labels = {name: values[telling] for name, values in held_out.items()}
        prior = _prior(of_all, training.classes)
        weights = WeightedSum.learned(of_all, of_labels, training.label_weights[telling], prior)
        counted = {name: source for name, source in sources.items() if name in weights.names}
        return cls(counted, weights, _shares(weights, of_all))

    def score(self, inputs: Inputs, outputs: Outputs) -> np.ndarray:
        scores = {name: evidence.score(form(inputs)) for name, (evidence, form) in self.sources.items()}
        return self.weights.score(scores | _doubts(outputs))


def _distances(training: Training, rng: np.random.Generator) -> Iterator[tuple[str, Source]]:
    inputs = training.inputs
    labels = training.labels
    yield "nearest labels", Source(NearestLabels.fit(inputs.best_view, labels, rng), attrgetter("best_view"))
    yield "class means", Source(ClassMeans.fit(inputs.points, labels, rng), attrgetter("points"))
    yield "isolation", Source(Isolation.fit(inputs.best_view, labels, rng), attrgetter("best_view"))


def _label_rates(training: Training, rng: np.random.Generator) -> Iterator[tuple[str, Source]]:
    """How thickly labels lie around a node, in every sense for which the graph has something to read."""
    inputs = training.inputs
    labels = training.labels
    weights = training.label_weights
    yield "dense rate", Source(DenseLabelRate.fit(inputs.points, labels, weights), attrgetter("points"))
    if inputs.sparse_rows is not None:
        rate = SparseLabelRate.fit(inputs.sparse_rows, labels, rng, weights)
        yield "sparse rate", Source(rate, attrgetter("sparse_rows"))

    trees = None if training.classes is None else training.classes.classifier.models.get(TREES)
    if isinstance(trees, TreesModel) and inputs.table is not None:
        leaf_rate = LeafRate.in_forest(trees.forest, trees.part, inputs.table, labels, weights)
        yield "leaf rate", Source(leaf_rate, attrgetter("table"))
    elif training.classes is None and inputs.measures is not None:
        leaf_rate = LeafRate.fit(inputs.measures, labels, rng, weights, training.trees_per_part)
        yield "leaf rate", Source(leaf_rate, attrgetter("measures"))

    if (links := inputs.prepared.links) is not None:
        in_graph = labels._replace(rows=inputs.rows[labels.rows])
        reach = Reach.fit(links, in_graph, rng)
        yield REACH, Source(Walked(reach.score(links), reach.held_out_scores(links, in_graph)), attrgetter("rows"))


def _doubts(outputs: Outputs) -> dict[str, np.ndarray]:
    """No class claims an unknown node."""
    return {name: -values.max(axis=1) for name, values in outputs.items() if name in KINDS}


def _prior(scores: Scores, classes: Classes | None) -> dict[str, float]:
    """Features that tell the known classes apart are likely to tell a new one from them too."""
    prior = {name: KINDS[name].importance for name in scores}
    prior[CLUSTERS] *= float(scores[CLUSTERS].std())
    if classes is None:
        return prior
    best = max(classes.explained.values())
    quality = {learner: (share + 1e-3) / (best + 1e-3) for learner, share in classes.explained.items()}
    return {name: importance * quality[KINDS[name].learner] ** 2 for name, importance in prior.items()}


def _shares(weights: WeightedSum, scores: Scores) -> dict[str, float]:
    spreads = weights.weights * [scores[name].std() for name in weights.names]
    shares: dict[str, float] = {}
    for name, share in zip(weights.names, spreads / max(spreads.sum(), 1e-12), strict=True):
        shares[KINDS[name].words] = shares.get(KINDS[name].words, 0) + float(share)
    return shares
