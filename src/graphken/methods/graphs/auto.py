"""The default: features weighed by the labels, a graph of similar graphs, and the open-set scorer. No network.

Similar graphs are linked, which makes the task one about nodes: features are smoothed over the links, and graphs that
walks from the labels seldom reach are unfamiliar. Where the walks show no unknowns, distance counts instead.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import entr

from graphken.core import operators
from graphken.core.method import Output, State, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.evidence import reach
from graphken.features import neighbours, relevance
from graphken.features.embedding import centred, compact, unit
from graphken.features.graphs.blocks import Features, features_of
from graphken.features.graphs.subtrees import places_of
from graphken.learners import kernel_ridge
from graphken.methods import open_set, view_weights
from graphken.methods.settings import Count, Share

SMOOTHING_STEPS = 10
CLEAR_ADVANTAGE = 0.1  # By this much in rank, labels reach each other better than a pool with many unknowns.
MEASURES = "measures"


@dataclass(frozen=True)
class Auto:
    width: Count = 64
    neighbours: Count = 15
    smoothing: Share = 0.8
    clusterings: Count = 8
    sample: Count = 5000  # The links are among this many unlabelled graphs; the others attach to them.

    learns_from_pool: ClassVar[bool] = True

    def prepare(self, data: PackedGraphs, learned: State | None = None) -> Features:
        return features_of(data, self.width, learned)

    def fit(self, prepared: Features, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        rows, labels, repeats = self._sample(prepared.signatures, training_labels, rng)
        state: State = {"relevance": relevance.fit(prepared.measures[rows[labels.rows]], labels.classes), "own": {}}
        blocks = self._blocks(state, prepared, rows)
        state["blocks"] = view_weights.block_shares(blocks, labels.rows, labels.classes)
        own = self._own(state, blocks)

        links = neighbours.mutual_graph(own, self.neighbours)
        step, smooth = operators.symmetrically_normalised(links), own
        for _ in range(SMOOTHING_STEPS):
            smooth = self.smoothing * (step @ smooth) + (1 - self.smoothing) * own
        near = compact(smooth, self.width, 0.3, {})
        state["open set"] = open_set.fit(_views(own, near), "own", len(rows), labels, rng, self.clusterings, repeats)
        walk = operators.row_normalised(links).__matmul__
        state |= {
            "signatures": prepared.signatures[rows],
            "points": own,
            "near": near,
            "remoteness": reach.remoteness(walk, len(rows), labels.rows),
            "span": kernel_ridge.span_of(own[labels.rows], labels.classes, rng),
        }

        common = min(1, reach.advantage(walk, len(rows), rng.permutation(labels.rows)) / CLEAR_ADVANTAGE)
        evidence = np.delete(self._evidence(state, own, near, state["remoteness"])[1], labels.rows, axis=1)
        spread = evidence.std(1).clip(1e-3) if evidence.shape[1] > 1 else np.ones(len(evidence))
        state["weights"] = np.array([1, 0.2 + 1.3 * common, 1.2 * (1 - common), 0.7 - 0.3 * common]) / spread
        state["chosen"] = {
            "features": {name: round(share, 2) for name, share in state["blocks"].items()},
            "label_variance_explained": state["open set"]["chosen"]["label_variance_explained"],
            "evidence": "links to the labels" if common > 0.5 else "distance",
        }
        return state

    def apply(self, state: State, prepared: Features, rows: np.ndarray) -> Output:
        own = self._own(state, self._blocks(state, prepared, rows))
        order = np.argsort(state["signatures"])
        places = places_of(prepared.signatures[rows], state["signatures"][order])
        near, remoteness, outside = state["near"][order[places]], state["remoteness"][order[places]], places < 0
        if outside.any():
            closest = neighbours.nearest(own[outside], state["points"], self.neighbours)
            mean = operators.row_normalised(neighbours.by_rank(closest, len(order)))
            near[outside], remoteness[outside] = unit(mean @ state["near"]), mean @ state["remoteness"]
        output, evidence = self._evidence(state, own, near, remoteness)
        return output._replace(score=state["weights"] @ evidence)

    def _sample(
        self, signatures: np.ndarray, labels: TrainingLabels, rng: np.random.Generator
    ) -> tuple[np.ndarray, TrainingLabels, np.ndarray]:
        """Repeats count once, or they would be a cluster of their own. The order is random, since it breaks ties."""
        pool, repeats = np.delete(np.arange(len(signatures)), labels.rows), np.ones(len(signatures))
        _, first, counts = np.unique(signatures[pool], return_index=True, return_counts=True)
        repeats[pool[first]] = counts
        rows, labels = open_set.sample(pool[first], labels, self.sample, rng)
        order = rng.permutation(len(rows))
        return rows[order], labels._replace(rows=order.argsort()[labels.rows]), repeats[rows[order]]

    def _blocks(self, state: State, prepared: Features, rows: np.ndarray) -> dict[str, np.ndarray]:
        measured = centred(relevance.points(state["relevance"], prepared.measures[rows]), state["relevance"])
        return {name: block[rows] for name, block in prepared.blocks.items()} | {MEASURES: measured}

    def _own(self, state: State, blocks: dict[str, np.ndarray]) -> np.ndarray:
        joined = view_weights.join({name: blocks[name] for name in state["blocks"]}, state["blocks"])
        return compact(joined, 2 * self.width, 0.0, state["own"])

    def _evidence(
        self, state: State, own: np.ndarray, near: np.ndarray, remoteness: np.ndarray
    ) -> tuple[Output, np.ndarray]:
        """Clusters without labels, remoteness along the links, distance from the labels, and doubt about the class."""
        output = open_set.apply(state["open set"], _views(own, near), np.arange(len(own)))
        distance = kernel_ridge.outside_span(state["span"], own)
        return output, np.array([output.score, remoteness, distance, entr(output.probabilities).sum(1)])


def _views(own: np.ndarray, near: np.ndarray) -> open_set.Views:
    return {"own": {"all": own}, "near": {"all": near}}
