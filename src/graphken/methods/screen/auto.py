"""The default: how far a graph lies from the nearest known ones and, with a batch, how much it resembles the batch."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from graphken.core.method import Output, State, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.evidence import batch_contrast as batch
from graphken.evidence.nearest_known import Known, Nearness, held_out_shapes
from graphken.features.graphs.attributes import learn_attributes
from graphken.features.graphs.points import Points, points_of_embeddings, points_of_graphs
from graphken.methods.settings import Count
from graphken.runtime import progress, sweeps, threads

AT_ONCE = 2048
HANDICAPS = np.array([0, 1.5, 2])  # The other two distances speak only when they stand out by this much more.
DISTANCE_WEIGHT = 0.3  # beside what the batch shows


class Compared(NamedTuple):
    score: np.ndarray
    nearest: np.ndarray  # a known item's row
    similarity: np.ndarray
    signatures: np.ndarray


@dataclass(eq=False)
class Items:
    """Points are made block by block, since they are several times the size of the graphs."""

    data: PackedGraphs | np.ndarray
    learned: State

    def __len__(self) -> int:
        return len(self.data)

    def points(self, rows: np.ndarray) -> Points:
        if isinstance(self.data, np.ndarray):
            return points_of_embeddings(self.data[rows], self.learned)
        return points_of_graphs(self.data.take(rows), self.learned)


@dataclass(frozen=True)
class Auto:
    references: Count = 20_000  # With more known graphs than this, a sample is searched.
    landmarks: Count = 600
    sample: Count = 8000  # of the batch, to learn what sets it apart

    def prepare(self, data: PackedGraphs | np.ndarray, learned: State | None = None) -> Items:
        fresh = (
            {"summary": {}}
            if learned or isinstance(data, np.ndarray)
            else {"summary": {}, "attributes": learn_attributes(data)}
        )
        return Items(data, learned or fresh)

    def fit(self, prepared: Items, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        rows = np.sort(rng.permutation(len(prepared))[: self.references])
        every = prepared.points(rows)
        _, distinct, counts = np.unique(every.signatures, return_index=True, return_counts=True)
        points = every.take(distinct)
        shapes = held_out_shapes(points.summary, counts, prepared.learned["summary"]["deviation"])
        distances = Known(points, shapes).nearness(every.take(rng.permutation(len(rows))[:1000])).distances
        scale = {"mean": distances.mean(0), "deviation": distances.std(0).clip(0.05)}
        each = {"known_rows": rows[distinct], "shapes": shapes, "shares": counts / len(rows)}
        return {"points": points.as_state(), **each, **scale}

    def apply(self, state: State, prepared: Items, rows: np.ndarray) -> Output:
        points = prepared.points(rows)
        return Output(
            np.ones((len(rows), 1)),
            _remoteness(_standardised(state, _known(state).nearness(points))),
            points.embedding(),
        )

    def compare(self, state: State, items: Items) -> Compared:
        return self._compared(state, _known(state), items, None)

    def _compared(self, state: State, known: Known, items: Items, contrast: batch.Contrast | None) -> Compared:
        def compare_block(block: slice) -> tuple[np.ndarray, ...]:
            points = items.points(np.arange(block.start, block.stop))
            near = known.nearness(points)
            score = _remoteness(distances := _standardised(state, near))
            if contrast is not None:
                score += contrast.scores(points, distances) / DISTANCE_WEIGHT
            return score, state["known_rows"][near.nearest], near.similarity, points.signatures

        blocks = sweeps.blocks(len(items), AT_ONCE)
        parts = progress.following(threads.in_threads(compare_block, blocks, len(blocks) > 1), len(blocks), "Comparing")
        return Compared(*map(np.concatenate, zip(*parts, strict=True)))

    def compare_batch(
        self, state: State, familiar: Items, counts: np.ndarray, new: Items, rng: np.random.Generator
    ) -> tuple[np.ndarray, Compared]:
        """The familiar items' scores and the new items' comparison, having learned what sets the two apart.

        The familiar items are distinct, and `counts` says how often each was given.
        """
        sampled = new.points(np.sort(rng.permutation(len(new))[: self.sample]))
        sampled = sampled.take(np.unique(sampled.signatures, return_index=True)[1])
        if min(len(sampled), len(familiar)) < batch.FEWEST:
            return self.compare(state, familiar).score, self.compare(state, new)
        known, both = _known(state), familiar.points(np.arange(len(familiar))).then(sampled)
        distances = _standardised(state, near := known.nearness(both))
        held_out = bool((near.own[: len(familiar)] < 0).mean() > 0.95)
        contrast = batch.fit(both, distances, counts, held_out, self.landmarks, rng)
        scores = _remoteness(distances[: len(familiar)]) + contrast.familiar.astype(np.float32) / DISTANCE_WEIGHT
        return scores, self._compared(state, known, new, contrast)


def _known(state: State) -> Known:
    return Known(Points.from_state(state["points"]), state["shapes"])


def _standardised(state: State, nearness: Nearness) -> np.ndarray:
    distances, known = (nearness.distances - state["mean"]) / state["deviation"], nearness.own >= 0
    # A known graph helped to set the mean and the deviation. This is its z-score among the others.
    share = state["shares"][nearness.own[known], None]
    distances[known] /= np.sqrt((1 - share - share * distances[known] ** 2).clip(0.01))
    return distances


def _remoteness(distances: np.ndarray) -> np.ndarray:
    """A soft maximum: a graph is unfamiliar if it is far in any sense."""
    return (logsumexp(2 * (distances - HANDICAPS), axis=1) / 2).astype(np.float32)
