"""SCR and SCR-m: consistency training of any node backbone, in one stage or several.

Consistency training makes the network sure of unknown nodes too. So by default the classes come from the final
network, and the score from the network as it was before that training began.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import softmax
from torch import nn

from graphken.arrays import Integers
from graphken.core import operators
from graphken.core.encoded import EncodedGraph
from graphken.core.method import BaseMethod, Output, TrainingLabels
from graphken.evidence.class_means import ClassMeans
from graphken.evidence.logits import LOGIT_SCORES, entropy
from graphken.evidence.weighing import Scores, WeightedSum
from graphken.features.clusters import sums_by
from graphken.features.embedding import Centring, unit
from graphken.features.nodes.hops import Hops, Reductions, hops_of
from graphken.features.nodes.stored import Stored
from graphken.kernels.propagate import multiplier
from graphken.learners.smoothing import CorrectAndSmooth
from graphken.methods.nodes.neural import LatestPass, is_small
from graphken.methods.nodes.scr.backbones import HEADS, ON_HOPS, Backbone, BackboneName, OnGraph, OnHops, Outputs
from graphken.methods.nodes.scr.consistency import Consistency, EarlierStage, Trained, Training
from graphken.methods.nodes.scr.hop_models import Sizes
from graphken.methods.settings import Count, Share, Whole
from graphken.nn.networks.training import Weights
from graphken.persistence.codec import StateError
from graphken.runtime import sweeps
from graphken.runtime.checkpoints import Checkpoint

SAMPLE = 5000  # nodes, on which the kinds of evidence are scaled
IMPORTANCE = {"entropy": 1.0, "class means": 1.0}

# For the estimate of disk space.
BYTES_PER_CELL = 2  # Large graphs are stored in half precision.
MATRICES_BESIDES_HOPS = 3


@dataclass(frozen=True, eq=False)
class Networks:
    """All that classifies. The labels are part of it, since they are spread over whichever graph it meets."""

    rows: Integers
    classes: Integers
    class_count: int
    stages: list[Weights]
    warm: Weights  # the first stage's, at the end of its warm-up
    heads: int  # of a backbone that attends
    smoothing: CorrectAndSmooth | None

    def __post_init__(self) -> None:
        if len(self.rows) != len(self.classes) or not self.stages:
            raise StateError("the networks lack a label or a stage")

    @property
    def labels(self) -> TrainingLabels:
        return TrainingLabels(self.rows, self.classes, self.class_count)


@dataclass(frozen=True, eq=False)
class SCRFit:
    networks: Networks
    centring: Centring  # of the nodes' surroundings
    class_means: ClassMeans  # of the centred surroundings
    weighted_sum: WeightedSum


class Classifiers(NamedTuple):
    """The networks, ready to run on one graph."""

    scoring: Outputs
    final: Outputs
    smoothed: np.ndarray | None  # all nodes' probabilities after Correct & Smooth


@dataclass(eq=False)
class SCRInput:
    hops: Hops
    latest: LatestPass[Classifiers] | None = field(default=None, init=False)


@dataclass(frozen=True)
class SCR(Consistency, BaseMethod[Reductions, SCRFit]):
    backbone: BackboneName = "sagn"
    hops: Count = 3
    label_hops: Whole = 0
    columns: Count = 128  # Sparse or wider features are reduced to this many.
    symmetric: bool = False
    width: Count = 128
    layers: Count = 2
    dropout: Share = 0.5
    input_dropout: Share = 0.2
    hop_dropout: Share = 0.2
    label_dropout: Share = 0.0
    epochs: Count = 200
    batch: Count = 10_000
    stages: Count = 1
    stage_epochs: Count = 200
    stage_threshold: Share = 0.85
    correct: Share = 0.0
    smooth: Share = 0.0
    score: Literal["both", "energy", "entropy", "msp"] = "both"  # the entropy, and the distance from the labels
    score_from: Literal["warm-up", "final"] = "warm-up"

    learned_type = Reductions
    fit_type = SCRFit
    takes_types = True

    def prepare(self, data: EncodedGraph, learned: Reductions | None = None) -> SCRInput:
        return SCRInput(hops_of(data, self.hops, self.columns, self.symmetric, learned))

    def fit(
        self,
        prepared: SCRInput,
        training_labels: TrainingLabels,
        rng: np.random.Generator,
        merit: Callable[[Outputs], float] | None = None,
        patience: float = math.inf,
    ) -> SCRFit:
        hops = prepared.hops
        stages = self._trained_stages(hops, training_labels, rng, merit, patience)
        networks = Networks(
            *training_labels,
            stages=[stage.final for stage in stages],
            warm=stages[0].warm,
            heads=HEADS,
            smoothing=CorrectAndSmooth(self.correct, self.smooth) if self.correct or self.smooth else None,
        )

        sample = np.sort(rng.permutation(len(hops.graph))[:SAMPLE])
        surroundings = hops.surroundings(sample)
        centring = Centring(surroundings.mean(axis=0))
        class_means = _class_means(hops, centring, training_labels)
        logits, _ = self._classifiers(networks, prepared).scoring(sample)
        evidence = _evidence(logits, centring.transform(surroundings), class_means)
        return SCRFit(networks, centring, class_means, WeightedSum.fit(evidence, IMPORTANCE))

    def apply(self, state: SCRFit, prepared: SCRInput, rows: np.ndarray) -> Output:
        classifiers = self._classifiers(state.networks, prepared)
        logits, hidden = classifiers.final(rows)
        probabilities = softmax(logits, axis=1) if classifiers.smoothed is None else classifiers.smoothed[rows]
        if classifiers.scoring is not classifiers.final:
            logits, _ = classifiers.scoring(rows)
        if self.score == "both":
            points = state.centring.transform(prepared.hops.surroundings(rows))
            score = state.weighted_sum.score(_evidence(logits, points, state.class_means))
        else:
            score = LOGIT_SCORES[self.score](logits)
        return Output(probabilities, score, hidden)

    def learned_in(self, prepared: SCRInput) -> Reductions:
        return prepared.hops.reductions

    def renumbered(self, state: SCRFit, new_rows: Callable[[np.ndarray], np.ndarray]) -> SCRFit:
        return replace(state, networks=replace(state.networks, rows=new_rows(state.networks.rows)))

    def fits_in_threads(self, prepared: SCRInput) -> bool:
        holds_all_nodes = self.label_hops or self.stages > 1 or self.correct or self.smooth
        return is_small(prepared.hops.graph) or (self.backbone in ON_HOPS and not holds_all_nodes)

    def bytes_per_node(self, features: int, subsets: int) -> int:
        width = min(features or self.columns, self.columns)
        return BYTES_PER_CELL * width * (MATRICES_BESIDES_HOPS + self.hops * subsets)

    def _trained_stages(
        self,
        hops: Hops,
        labels: TrainingLabels,
        rng: np.random.Generator,
        merit: Callable[[Outputs], float] | None,
        patience: float,
    ) -> list[Trained]:
        """Each stage after the first trains a fresh network, taught by the one before (RLU)."""
        stages = []
        earlier = None
        for number in range(self.stages):
            backbone = self._backbone(hops, labels, HEADS, earlier)
            seed = int(rng.integers(2**62))
            epochs = self.epochs if number == 0 else self.stage_epochs
            checkpoint = Checkpoint(self, labels, seed, hops.features[0][-1].array, hops.graph.adjacency)
            merit_of_network = None if merit is None else partial(_merit_of, merit, backbone)
            trained = Training(self, backbone, labels, epochs, earlier, seed).run(
                checkpoint, merit_of_network, patience
            )
            stages.append(trained)
            if number + 1 < self.stages:
                earlier = self._as_earlier_stage(backbone.fitted(trained.final), hops.graph, labels)
        return stages

    def _backbone(self, hops: Hops, labels: TrainingLabels, heads: int, earlier: EarlierStage | None) -> Backbone:
        sees_hops = self.backbone in ON_HOPS and self.backbone != "mlp"
        sizes = Sizes(
            inputs=hops.unsmoothed.width,
            classes=labels.class_count,
            hops=1 + self.hops if sees_hops else 1,
            label_hops=self._label_hops_seen,
            width=self.width,
            layers=self.layers,
            dropout=self.dropout,
            input_dropout=self.input_dropout,
            hop_dropout=self.hop_dropout,
            label_dropout=self.label_dropout,
        )
        if self.backbone not in ON_HOPS:
            return OnGraph(self.backbone, sizes, hops, self.batch, heads)
        label_rows = partial(_label_rows, labels, earlier, hops.graph.node_count)
        label_hops = hops.of_labels(label_rows, labels.class_count, self.label_hops, last=sizes.label_hops)
        return OnHops(self.backbone, sizes, hops, self.batch, label_hops)

    @property
    def _label_hops_seen(self) -> int:
        """The deep GAMLP attends over all of them. The other networks that take labels see only the last."""
        if self.backbone == "gamlp-deep":
            return self.label_hops
        if self.backbone in ("sagn", "gamlp", "gamlp-jk"):
            return min(self.label_hops, 1)
        return 0

    def _as_earlier_stage(self, outputs: Outputs, graph: EncodedGraph, labels: TrainingLabels) -> EarlierStage:
        probabilities = _probabilities(outputs, len(graph), labels.class_count, graph.plan.half_precision)
        confidence = np.concatenate([probabilities[block].max(axis=1) for block in sweeps.blocks(len(graph))])
        is_confident = confidence > self.stage_threshold
        is_confident[labels.rows] = False
        return EarlierStage(np.flatnonzero(is_confident), probabilities)

    def _classifiers(self, networks: Networks, prepared: SCRInput) -> Classifiers:
        latest = prepared.latest
        if latest is None or not latest.is_of(self, networks):
            latest = LatestPass(self, networks, self._restored(networks, prepared.hops))
            prepared.latest = latest
        return latest.result

    def _restored(self, networks: Networks, hops: Hops) -> Classifiers:
        labels = networks.labels
        backbone = self._backbone(hops, labels, networks.heads, earlier=None)
        warm = backbone.fitted(networks.warm) if self.score_from == "warm-up" else None
        if self._label_hops_seen:  # These inputs depend on the graph and on the stages before, so they are made again.
            for weights in networks.stages[:-1]:
                earlier = self._as_earlier_stage(backbone.fitted(weights), hops.graph, labels)
                backbone = self._backbone(hops, labels, networks.heads, earlier)
        final = backbone.fitted(networks.stages[-1])
        smoothed = None if networks.smoothing is None else _smoothed(networks.smoothing, final, hops.graph, labels)
        return Classifiers(warm or final, final, smoothed)


def _merit_of(merit: Callable[[Outputs], float], backbone: Backbone, network: nn.Module) -> float:
    return merit(partial(backbone.outputs, network))


def _label_rows(labels: TrainingLabels, earlier: EarlierStage | None, node_count: int, block: slice) -> np.ndarray:
    """A block of the label matrix: one-hot for labels, and the stage before's probabilities where it was sure."""
    matrix = np.zeros((block.stop - block.start, labels.class_count), np.float32)
    filled_rows = len(labels.rows)
    if earlier is not None:
        first, last = np.searchsorted(earlier.confident, [block.start, block.stop])
        confident = earlier.confident[first:last]
        matrix[confident - block.start] = earlier.probabilities[confident]
        filled_rows += len(earlier.confident)
    in_block = (labels.rows >= block.start) & (labels.rows < block.stop)
    matrix[labels.rows[in_block] - block.start, labels.classes[in_block]] = 1
    return matrix * (node_count / filled_rows)  # The inputs are then about 1, however few the labels are.


def _probabilities(outputs: Outputs, count: int, class_count: int, half: bool) -> Stored:
    def of_block(block: slice) -> np.ndarray:
        logits, _ = outputs(np.arange(block.start, block.stop))
        return softmax(logits, axis=1)

    return Stored.filled(of_block, count, class_count, half, threaded=False)


def _smoothed(smoothing: CorrectAndSmooth, outputs: Outputs, graph: EncodedGraph, labels: TrainingLabels) -> np.ndarray:
    columns_in_all = 2 * smoothing.steps * labels.class_count
    step = multiplier(operators.symmetrically_normalised(graph.undirected), columns_in_all)
    probabilities = _probabilities(outputs, graph.node_count, labels.class_count, graph.plan.half_precision)
    return smoothing.transform(probabilities[0 : graph.node_count], labels, step)


def _class_means(hops: Hops, centring: Centring, labels: TrainingLabels) -> ClassMeans:
    """A block at a time, since there may be millions of labels."""
    sums = np.zeros((labels.class_count, hops.unsmoothed.width))
    for block in sweeps.blocks(len(labels.rows)):
        points = centring.transform(hops.surroundings(labels.rows[block]))
        sums += sums_by(labels.classes[block], points, labels.class_count)
    return ClassMeans(unit(sums).astype(np.float32))


def _evidence(logits: np.ndarray, points: np.ndarray, class_means: ClassMeans) -> Scores:
    return {"entropy": entropy(logits), "class means": class_means.score(points)}
