"""The default: how far a graph lies from the nearest known ones and, with a batch, how much it resembles the batch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphken.arrays import Integers
from graphken.core.method import Output, TrainingLabels
from graphken.evidence.batch_contrast import BatchContrast, ContrastSettings
from graphken.evidence.nearest_known import NearestKnown
from graphken.evidence.remoteness import Remoteness
from graphken.features.graphs.points import EmbeddingSpace, GraphSpace, Points
from graphken.methods.screen.base import Items, ScreenMethod, rows_of, sampled_rows
from graphken.methods.settings import Count
from graphken.persistence.codec import StateError
from graphken.runtime import progress, sweeps, threads

POINTS_AT_ONCE = 2048  # Points are several times the size of their graphs.
POINTS_FOR_SCALE = 1000  # known ones, whose distances set the mean and the deviation
DISTANCE_WEIGHT = 0.3  # beside what the batch shows


class Compared(NamedTuple):
    score: np.ndarray
    nearest: np.ndarray  # a known item's row
    similarity: np.ndarray  # to that one
    signatures: np.ndarray


@dataclass(frozen=True, eq=False)
class AutoFit:
    space: GraphSpace | EmbeddingSpace
    known: NearestKnown
    known_rows: Integers  # the item behind each known point
    remoteness: Remoteness
    contrast_settings: ContrastSettings
    distance_weight: float

    def __post_init__(self) -> None:
        if not len(self.known.points) == len(self.known_rows) == len(self.remoteness.shares):
            raise StateError("the known rows do not fit the known points")
        if self.known.points.dense.shape[1] != self.space.dense_width:
            raise StateError("the known points are not of this space")

    def points(self, items: Any) -> Points:
        """The items are graphs or embeddings, as the known ones were."""
        return self.space.transform(items)

    def distances(self, points: Points) -> np.ndarray:
        """To the known points, as z-scores."""
        return self.remoteness.z_scores(self.known.nearness(points))

    def compare(self, items: Items, contrast: BatchContrast | None = None) -> Compared:
        """Without a contrast, each item's result depends on that item alone."""

        def compare_block(block: slice) -> Compared:
            points = self.points(rows_of(items, np.arange(block.start, block.stop)))
            nearness = self.known.nearness(points)
            distances = self.remoteness.z_scores(nearness)
            score = self.remoteness.score(distances)
            if contrast is not None:
                score += contrast.score(points, distances) / self.distance_weight
            return Compared(score, self.known_rows[nearness.nearest], nearness.similarity, points.signatures)

        blocks = sweeps.blocks(len(items), POINTS_AT_ONCE)
        compared = threads.in_threads(compare_block, blocks, worthwhile=len(blocks) > 1)
        columns = zip(*progress.following(compared, len(blocks), "Comparing"), strict=True)
        return Compared(*map(np.concatenate, columns))


@dataclass(frozen=True)
class Auto(ScreenMethod[None, AutoFit]):
    references: Count = 20_000  # With more known graphs than this, a sample is searched.
    landmarks: Count = 600  # the size of the contrast's kernel
    sample: Count = 8000  # of the batch, to learn what sets it apart

    fit_type = AutoFit
    compares_with_batch = True

    def prepare(self, data: Items, learned: None = None) -> Items:
        return data

    def fit(self, prepared: Items, training_labels: TrainingLabels, rng: np.random.Generator) -> AutoFit:
        """Every item is known, whatever its label."""
        rows = sampled_rows(len(prepared), self.references, rng)
        space: GraphSpace | EmbeddingSpace
        if isinstance(prepared, np.ndarray):
            space, points = EmbeddingSpace.fit_transform(prepared, rows)
        else:
            space, points = GraphSpace.fit_transform(prepared, rows)

        _, distinct, counts = np.unique(points.signatures, return_index=True, return_counts=True)
        known = NearestKnown.fit(points.take(distinct), counts, space.shape_scaling.deviation)
        for_scale = points.take(rng.permutation(len(points))[:POINTS_FOR_SCALE])
        return AutoFit(
            space=space,
            known=known,
            known_rows=rows[distinct],
            remoteness=Remoteness.fit(known.nearness(for_scale), shares=counts / len(points)),
            contrast_settings=ContrastSettings(),
            distance_weight=DISTANCE_WEIGHT,
        )

    def apply(self, state: AutoFit, prepared: Items, rows: np.ndarray) -> Output:
        points = state.points(rows_of(prepared, rows))
        return Output(np.ones((len(rows), 1)), state.remoteness.score(state.distances(points)), points.embedding())

    def contrast(
        self, state: AutoFit, familiar: Items, counts: np.ndarray, held_out: bool, new: Items, rng: np.random.Generator
    ) -> tuple[BatchContrast, np.ndarray] | None:
        """What sets the new items apart, and the familiar items' scores under it. None if either side is too small.

        The familiar items are distinct, and `counts` says how often each was given. They are `held_out` if they are
        not the known items of the fit.
        """
        sample = state.points(rows_of(new, sampled_rows(len(new), self.sample, rng)))
        _, distinct = np.unique(sample.signatures, return_index=True)
        if min(len(distinct), len(familiar)) < state.contrast_settings.fewest:
            return None

        points = state.points(familiar).followed_by(sample.take(distinct))
        distances = state.distances(points)
        contrast = BatchContrast.fit(
            points,
            distances,
            counts,
            rng,
            held_out=held_out,
            landmark_count=self.landmarks,
            settings=state.contrast_settings,
        )
        remoteness = state.remoteness.score(distances[: len(familiar)])
        return contrast, remoteness + contrast.familiar_scores.astype(np.float32) / state.distance_weight
