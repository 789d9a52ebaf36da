"""Fit a method once without each fold of the labels, and score every item under every fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, Self

import numpy as np

from graphken.calibrate.folds import NO_FOLD, Folds
from graphken.core.method import BaseMethod, Fit, Output
from graphken.errors import InputError
from graphken.persistence.codec import StateError
from graphken.runtime import cluster, devices, progress, sweeps, threads


@dataclass(frozen=True, eq=False)
class CrossFit(Generic[Fit]):
    folds: Folds
    fits: list[Fit]  # Each did not see the fold of its number.

    def __post_init__(self) -> None:
        if len(self.fits) != self.folds.count:
            raise StateError("there is not one fit for each fold")

    def moved_to(self, rows: np.ndarray, method: BaseMethod[Any, Fit]) -> Self:
        """The same folds and fits, for data in which the labelled items stand at `rows`. Those at -1 have left it."""

        def new_rows(old_rows: np.ndarray) -> np.ndarray:
            moved = rows[np.searchsorted(self.folds.rows, old_rows)]
            if (moved < 0).any():
                raise InputError(
                    f"The graph lacks {np.sum(rows < 0):,} of the model's labelled nodes, and its method reads them "
                    "whenever it scores. Include them, or fit again."
                )
            return moved

        fits = [method.renumbered(fit, new_rows) for fit in self.fits]
        return replace(self, folds=self.folds.moved_to(rows), fits=fits)


class Scored(NamedTuple):
    """No labelled item is scored here by a fit that saw its label, unless every fit did."""

    by_fit: np.ndarray  # fits x items, standardised; a labelled item has its one `score` in every row
    score: np.ndarray  # the mean over the fits
    probabilities: np.ndarray  # likewise


def cross_fit(method: BaseMethod[Any, Fit], prepared: Any, folds: Folds, rng: np.random.Generator) -> CrossFit[Fit]:
    generators = rng.spawn(folds.count)

    def fit_without(fold: int) -> Fit:
        return method.fit(prepared, folds.training(fold), generators[fold])

    on_one_cpu = devices.name() == "cpu" and cluster.size() == 1
    side_by_side = folds.count > 1 and on_one_cpu and method.fits_in_threads(prepared)
    fits = threads.in_threads(fit_without, range(folds.count), worthwhile=side_by_side)
    return CrossFit(folds, list(progress.following(fits, folds.count, "Fitting")))


def score_items(method: BaseMethod[Any, Fit], prepared: Any, fitted: CrossFit[Fit], item_count: int) -> Scored:
    folds = fitted.folds
    by_fit = np.empty((folds.count, item_count))
    score = np.zeros(item_count)
    probabilities = np.zeros((item_count, folds.class_count), np.float32)
    fits_counted = np.zeros(item_count)

    def score_block(fold: int, counted: np.ndarray, block: slice) -> None:
        rows = np.arange(block.start, block.stop)
        output = checked_output(method.apply(fitted.fits[fold], prepared, rows), len(rows), folds.class_count)
        by_fit[fold, block] = output.score
        probabilities[block] += output.probabilities * counted[block, None]

    for fold in progress.steps(range(folds.count), "Scoring"):
        held_out_elsewhere = (folds.fold != fold) & (folds.fold != NO_FOLD)
        counted = np.ones(item_count, bool)
        counted[folds.rows[held_out_elsewhere]] = False

        # What a method works out for all rows at once, it must do on every process and before the threads start.
        method.apply(fitted.fits[fold], prepared, np.arange(1))
        shared = [by_fit[fold]]
        if fold == folds.count - 1:
            shared.append(probabilities)
        blocks = sweeps.blocks(item_count)
        sweeps.sweep(partial(score_block, fold, counted), blocks, *shared, threaded=method.applies_in_threads)

        reference = by_fit[fold, counted] if counted.any() else by_fit[fold]
        by_fit[fold] = (by_fit[fold] - reference.mean()) / (reference.std() or 1)
        score += by_fit[fold] * counted
        fits_counted += counted

    score /= fits_counted
    probabilities /= fits_counted[:, None]
    by_fit[:, folds.rows] = score[folds.rows]
    return Scored(by_fit, score, probabilities)


def row_blocks(count: int, size: int = sweeps.BLOCK_ROWS) -> Iterator[np.ndarray]:
    return (np.arange(block.start, block.stop) for block in sweeps.blocks(count, size))


def checked_output(returned: Output, row_count: int, class_count: int) -> Output:
    output = Output(*map(np.asarray, returned))
    if output.probabilities.shape != (row_count, class_count) or output.score.shape != (row_count,):
        raise InputError(
            f"The method's apply gave probabilities of shape {output.probabilities.shape} and scores of shape "
            f"{output.score.shape} for {row_count} rows and {class_count} classes."
        )
    if not (np.isfinite(output.score).all() and np.isfinite(output.probabilities).all()):
        raise InputError("The method gave NaN or infinite scores. If you changed its settings, try milder ones.")
    return output
