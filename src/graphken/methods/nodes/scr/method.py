"""SCR and SCR-m: consistency training of any node backbone, in one stage or several.

Consistency training makes the network sure of unknown nodes too. So by default the classes come from the final
network, and the score from the network as it was before that training began.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from scipy.special import softmax
from torch import nn

from graphken.core import operators
from graphken.core.encoded import EncodedGraph
from graphken.core.method import Output, State, TrainingLabels
from graphken.evidence import logits as logit_scores
from graphken.features.clusters import sums_by
from graphken.features.embedding import unit
from graphken.features.nodes.hops import Hops, hops_of, label_hops
from graphken.features.nodes.walks import Stored
from graphken.kernels.propagate import multiplier
from graphken.learners.smoothing import STEPS, correct_and_smooth
from graphken.methods.nodes.neural import is_small
from graphken.methods.nodes.scr.backbones import ON_HOPS, OnGraph, OnHops
from graphken.methods.nodes.scr.consistency import Consistency, Earlier, Training
from graphken.methods.nodes.scr.hop_models import Sizes
from graphken.methods.settings import Count, Share, Whole
from graphken.nn.networks.training import restored
from graphken.runtime import sweeps
from graphken.runtime.checkpoints import Checkpoint

Backbone = Literal[
    "gamlp",
    "gamlp-jk",
    "gamlp-deep",
    "sagn",
    "sign",
    "mlp",
    "sage",
    "cluster",
    "saint",
    "gcn",
    "gat",
    "gatv2",
    "supergat",
    "oodgat",
]
SAMPLE = 5000
Outputs = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Fitted(NamedTuple):
    scoring: Outputs
    final: Outputs
    smoothed: np.ndarray | None


@dataclass(frozen=True)
class SCR(Consistency):
    backbone: Backbone = "sagn"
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

    takes_types: ClassVar[bool] = True

    def bytes_per_node(self, features: int, subsets: int) -> int:
        return 2 * min(features or self.columns, self.columns) * (3 + self.hops * subsets)

    def fits_in_threads(self, prepared: Hops) -> bool:
        holds_all_nodes = self.label_hops or self.stages > 1 or self.correct or self.smooth
        return is_small(prepared.graph) or (self.backbone in ON_HOPS and not holds_all_nodes)

    def prepare(self, data: EncodedGraph, learned: State | None = None) -> Hops:
        return hops_of(data, self.hops, self.columns, self.symmetric, learned or {})

    def fit(
        self,
        prepared: Hops,
        training_labels: TrainingLabels,
        rng: np.random.Generator,
        merit: Callable[[Outputs], float] | None = None,
        **stopping: Any,
    ) -> State:
        """Each stage after the first trains a fresh network, taught by the one before (RLU)."""
        rows, classes, class_count = training_labels
        state: State = {"rows": rows, "labels": classes, "classes": class_count, "stages": []}
        earlier = None
        for stage in range(self.stages):
            backbone, seed = self._backbone(prepared, training_labels, earlier), int(rng.integers(2**62))
            checkpoint = Checkpoint(
                self, training_labels, seed, prepared.features[0][-1].array, prepared.graph.adjacency
            )
            judge = (
                None if merit is None else lambda network, own=backbone: merit(lambda rows: own.outputs(network, rows))
            )
            training = Training(
                self, backbone, training_labels, self.stage_epochs if stage else self.epochs, earlier, seed
            )
            weights = training.run(checkpoint, judge, **stopping)
            state["stages"].append(weights["weights"])
            state.setdefault("warm", weights["warm"])
            if stage + 1 < self.stages:
                earlier = self._sure_of(self._outputs(backbone, weights["weights"]), prepared, training_labels)
        return state | self._scale_of_score(state, prepared, rng)

    def apply(self, state: State, prepared: Hops, rows: np.ndarray) -> Output:
        fitted = self._fitted(state, prepared)
        logits, hidden = fitted.final(rows)
        chances = softmax(logits, axis=1) if fitted.smoothed is None else fitted.smoothed[rows]
        logits = logits if fitted.scoring is fitted.final else fitted.scoring(rows)[0]
        if self.score == "both":
            return Output(
                chances, state["score_weights"] @ _doubt_and_distance(state, logits, prepared.points(rows)), hidden
            )
        return Output(chances, getattr(logit_scores, self.score)(logits), hidden)

    def _scale_of_score(self, state: State, prepared: Hops, rng: np.random.Generator) -> State:
        sample = np.sort(rng.permutation(len(prepared.graph))[:SAMPLE])
        points, sums = prepared.points(sample), np.zeros(())
        for block in sweeps.blocks(len(state["rows"])):
            labelled = unit(prepared.points(state["rows"][block]) - points.mean(0))
            sums = sums + sums_by(state["labels"][block], labelled, state["classes"])
        found = {"centre": points.mean(0), "means": unit(sums).astype(np.float32)}
        parts = _doubt_and_distance(found, self._fitted(state, prepared).scoring(sample)[0], points)
        return found | {"score_weights": 1 / parts.std(1).clip(1e-6)}

    def _backbone(self, prepared: Hops, labels: TrainingLabels, earlier: Earlier | None) -> OnHops:
        seen = {"gamlp-deep": self.label_hops}.get(self.backbone, min(self.label_hops, self.backbone in ON_HOPS[2:]))
        rates = self.dropout, self.input_dropout, self.hop_dropout, self.label_dropout
        hops = 1 + self.hops * (self.backbone in ON_HOPS[1:])
        sizes = Sizes(prepared.features[0][0].width, labels.class_count, hops, seen, self.width, self.layers, *rates)

        # So that the inputs are about 1 however few the labels are.
        scale = len(prepared.walk) / (len(labels.rows) + (0 if earlier is None else len(earlier.rows)))

        def given(block: slice) -> np.ndarray:
            rows = np.zeros((block.stop - block.start, labels.class_count), np.float32)
            if earlier is not None:
                sure = earlier.rows[slice(*np.searchsorted(earlier.rows, [block.start, block.stop]))]
                rows[sure - block.start] = earlier.chances[sure]
            here = (labels.rows >= block.start) & (labels.rows < block.stop)
            rows[labels.rows[here] - block.start, labels.classes[here]] = 1
            return rows * scale

        spread = label_hops(prepared.walk, given, labels.class_count, self.label_hops, seen)
        return (OnHops if self.backbone in ON_HOPS else OnGraph)(self.backbone, sizes, prepared, self.batch, spread)

    def _outputs(self, backbone: OnHops, weights: State) -> Outputs:
        network: nn.Module = restored(backbone.network, weights)
        if not isinstance(backbone, OnGraph):
            return lambda rows: backbone.outputs(network, rows)
        logits, hidden = backbone.outputs(network, np.arange(len(backbone.prepared.walk)))
        return lambda rows: (logits[rows], hidden[rows])

    def _sure_of(self, outputs: Outputs, prepared: Hops, labels: TrainingLabels) -> Earlier:
        chances = _chances(outputs, len(prepared.graph), labels.class_count)
        sure = np.concatenate([chances[block].max(1) > self.stage_threshold for block in sweeps.blocks(len(chances))])
        sure[labels.rows] = False
        return Earlier(np.flatnonzero(sure), chances)

    def _fitted(self, state: State, prepared: Hops) -> Fitted:
        """The label inputs depend on the graph and on the stages before, so they are made again from the weights."""
        latest = prepared.latest
        if latest and latest[0] == self and latest[1] is state["stages"] and latest[2] is state["rows"]:
            return latest[3]
        labels = TrainingLabels(state["rows"], state["labels"], state["classes"])
        backbone = self._backbone(prepared, labels, None)
        early = self._outputs(backbone, state["warm"]) if self.score_from == "warm-up" else None
        for weights in state["stages"][:-1] if backbone.labels else ():
            backbone = self._backbone(
                prepared, labels, self._sure_of(self._outputs(backbone, weights), prepared, labels)
            )
        final, smoothed = self._outputs(backbone, state["stages"][-1]), None
        if self.correct or self.smooth:
            edges, count = operators.symmetrically_normalised(prepared.graph.undirected), prepared.graph.node_count
            step = multiplier(edges, 2 * STEPS * labels.class_count)
            chances = _chances(final, count, labels.class_count)
            smoothed = correct_and_smooth(chances[slice(0, count)], labels, step, self.correct, self.smooth)
        prepared.latest = latest = self, state["stages"], state["rows"], Fitted(early or final, final, smoothed)
        return latest[3]


def _doubt_and_distance(state: State, logits: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.array([logit_scores.entropy(logits), -(unit(points - state["centre"]) @ state["means"].T).max(1)])


def _chances(outputs: Outputs, count: int, classes: int) -> Stored:
    def of_block(block: slice) -> np.ndarray:
        return softmax(outputs(np.arange(block.start, block.stop))[0], axis=1)

    return Stored.filled(of_block, count, classes, threaded=False)
