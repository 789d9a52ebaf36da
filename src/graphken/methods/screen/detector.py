"""A detector is a method's fit, together with what it keeps of the familiar items that calibrate it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, Self

import numpy as np

from graphken.arrays import Integers, Matrix
from graphken.calibrate.driver import checked_output, row_blocks
from graphken.core.labels import Labels
from graphken.core.method import Fit, Learned, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.errors import InputError
from graphken.features.graphs.points import EmbeddingSpace
from graphken.methods.screen.auto import Auto, AutoFit, Compared
from graphken.methods.screen.base import Items, ScreenMethod, one_class
from graphken.persistence.codec import StateError
from graphken.runtime import progress


class Scores(NamedTuple):
    """One detector scored both, in the same way, so they can be ranked together."""

    calibration: np.ndarray
    new: np.ndarray


@dataclass(frozen=True, eq=False)
class BatchDetector:
    """The default scores its calibration items again beside each batch, so it keeps the items themselves."""

    fitted: AutoFit
    calibration: PackedGraphs | Matrix  # distinct
    counts: Integers  # how often each was given
    held_out: bool  # whether they were given apart from the known items

    def __post_init__(self) -> None:
        if isinstance(self.calibration, PackedGraphs):
            try:
                _ = self.calibration.checked
            except InputError as error:
                raise StateError("the calibration graphs are malformed") from error
        if isinstance(self.calibration, np.ndarray) != isinstance(self.fitted.space, EmbeddingSpace):
            raise StateError("the calibration items are not of the known items' kind")
        if len(self.counts) != len(self.calibration) or (self.counts < 1).any():
            raise StateError("the counts do not fit the calibration items")

    @classmethod
    def fit(
        cls, auto: Auto, known: Items, calibration: Items, counts: np.ndarray, held_out: bool, rng: np.random.Generator
    ) -> Self:
        return cls(auto.fit(known, one_class(len(known)), rng), calibration, counts, held_out)

    def screen(self, auto: Auto, new: Items, rng: np.random.Generator | None) -> Scores:
        calibration_scores, compared = self.compare(auto, new, rng)
        return Scores(calibration_scores, compared.score)

    def compare(self, auto: Auto, new: Items, rng: np.random.Generator | None) -> tuple[np.ndarray, Compared]:
        """The calibration items' scores, and the new items' comparison. Without `rng` they are judged one by one."""
        contrasted = None
        if rng is not None:
            contrasted = auto.contrast(self.fitted, self.calibration, self.counts, self.held_out, new, rng)
        if contrasted is None:
            return self._scores_one_by_one, self.fitted.compare(new)
        contrast, calibration_scores = contrasted
        return calibration_scores, self.fitted.compare(new, contrast)

    @cached_property
    def _scores_one_by_one(self) -> np.ndarray:
        return self.fitted.compare(self.calibration).score


@dataclass(frozen=True, eq=False)
class ItemDetector(Generic[Learned, Fit]):
    """Any other method scores each item alone, so the scores of its calibration items are enough to keep."""

    learned: Learned
    fitted: Fit
    calibration_scores: np.ndarray

    def __post_init__(self) -> None:
        if self.calibration_scores.ndim != 1:
            raise StateError("there is not one score for each calibration item")

    @classmethod
    def fit(
        cls, method: ScreenMethod[Any, Fit], known: Any, labels: Labels, calibration: Any, rng: np.random.Generator
    ) -> "ItemDetector[Any, Fit]":
        """`calibration` is None if no item can calibrate."""
        prepared = method.prepare(known)
        fitted = method.fit(prepared, _training_labels(labels), rng)
        learned = method.learned_in(prepared)
        scores = np.zeros(0) if calibration is None else _scores(method, learned, fitted, calibration)
        return ItemDetector(learned, fitted, scores)

    def screen(self, method: ScreenMethod[Learned, Fit], new: Any, rng: np.random.Generator | None) -> Scores:
        return Scores(self.calibration_scores, _scores(method, self.learned, self.fitted, new))


def detector_type(method: ScreenMethod[Any, Any]) -> Any:
    if method.compares_with_batch:
        return BatchDetector
    return ItemDetector[method.learned_type, method.fit_type]  # type: ignore[name-defined]


def _training_labels(labels: Labels) -> TrainingLabels:
    if not labels.classes:
        return one_class(len(labels.codes))
    rows = np.flatnonzero(labels.codes >= 0)
    return TrainingLabels(rows, labels.codes[rows], len(labels.classes))


def _scores(method: ScreenMethod[Any, Any], learned: Any, fitted: Any, data: Any) -> np.ndarray:
    prepared = method.prepare(data, learned)
    scores = []
    for rows in progress.steps(list(row_blocks(len(data))), "Scoring"):
        output = checked_output(method.apply(fitted, prepared, rows), len(rows), class_count=1)
        scores.append(output.score)
    return np.concatenate(scores)
