"""The driver: fit a method once without each fold of the labels, and score every item under every fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from graphken.core.labels import Labels
from graphken.core.method import Method, Output, State, TrainingLabels
from graphken.errors import InputError
from graphken.runtime import cluster, devices, progress, sweeps, threads

FOLDS = 5
NO_FOLD = -1
MANY_ITEMS, MANY_LABELS = 200_000, 10_000


@dataclass(frozen=True, eq=False)
class Folds:
    """For each labelled item: its row, its class, the fold whose fit does not see it, and whether it calibrates."""

    rows: np.ndarray
    classes: np.ndarray
    fold: np.ndarray
    calibrates: np.ndarray
    class_count: int
    count: int = FOLDS
    suggested: np.ndarray | None = None

    @classmethod
    def from_state(cls, state: State, class_count: int) -> "Folds":
        folds = cls(**state)
        same_length = len({np.shape(part) for part in (folds.rows, folds.classes, folds.fold, folds.calibrates)}) == 1
        if (
            not same_length
            or folds.class_count != class_count
            or not 0 <= folds.classes.min() <= folds.classes.max() < class_count
        ):
            raise ValueError("the labels do not fit the classes")
        return folds

    def training(self, fold: int) -> TrainingLabels:
        seen = self.fold != fold
        return TrainingLabels(self.rows[seen], self.classes[seen], self.class_count)


class Scored(NamedTuple):
    by_fold: np.ndarray  # folds x items, each fold's scores standardised
    score: np.ndarray  # the mean over the fits that did not see the item's label
    probabilities: np.ndarray  # likewise


def split(labels: Labels, rng: np.random.Generator, signatures: np.ndarray | None = None) -> Folds:
    """With very many items and labels, one fold is enough to calibrate, and the others only train.

    Labelled items with equal `signatures` are copies. They share a fold and calibrate once, or each would vouch for
    the others.
    """
    rows = np.flatnonzero(labels.codes >= 0)
    classes, suggested = labels.codes[rows], labels.suggested[rows]
    fold, chance = np.empty(len(rows), int), rng.random(len(rows))
    order = np.lexsort((chance, suggested))
    _, firsts, places = np.unique((rows if signatures is None else signatures)[order], True, True)
    original = order[firsts][places][np.argsort(order)]
    is_copy = original != np.arange(len(rows))
    # Dealing round the folds, class by class, spreads every class evenly.
    fold[np.lexsort((chance, suggested, classes, is_copy))] = np.arange(len(rows)) % FOLDS
    fold = fold[original]
    spread = np.bincount(np.unique(classes * FOLDS + fold) // FOLDS)
    fold[spread[classes] == 1] = NO_FOLD  # A class that lies in one fold would vanish from a fit.
    drawn = ~suggested & ~is_copy
    calibrates = drawn & (np.bincount(classes[drawn], minlength=len(labels.classes))[classes] >= FOLDS)
    if len(labels.codes) >= MANY_ITEMS and calibrates.sum() >= max(MANY_LABELS, 50 * len(labels.classes)):
        return Folds(
            rows, classes, np.where(fold == 0, 0, NO_FOLD), calibrates & (fold == 0), len(labels.classes), 1, suggested
        )
    return Folds(rows, classes, fold, calibrates, len(labels.classes), FOLDS, suggested)


def fit_folds(method: Method, prepared: Any, folds: Folds, rng: np.random.Generator) -> list[State]:
    generators = rng.spawn(folds.count)
    side_by_side = folds.count > 1 and devices.name() == "cpu" and cluster.size() == 1
    states = threads.in_threads(
        lambda fold: method.fit(prepared, folds.training(fold), generators[fold]),
        range(folds.count),
        worthwhile=side_by_side and hasattr(method, "fits_in_threads") and method.fits_in_threads(prepared),
    )
    return list(progress.following(states, folds.count, "Fitting"))


def renumbered(folds: Folds, states: list[State], rows: np.ndarray) -> tuple[Folds, list[State]]:
    """The same folds and fits, for data in which the labelled items stand at `rows`."""
    moved = [
        state | {"rows": rows[np.searchsorted(folds.rows, state["rows"])]} if "rows" in state else state
        for state in states
    ]
    return replace(folds, rows=rows), moved


def row_blocks(count: int, size: int = sweeps.BLOCK_ROWS) -> Iterator[np.ndarray]:
    return (np.arange(block.start, block.stop) for block in sweeps.blocks(count, size))


def score_items(method: Method, prepared: Any, states: list[State], folds: Folds, item_count: int) -> Scored:
    by_fold = np.empty((len(states), item_count))
    score, fits = np.zeros(item_count), np.zeros(item_count)
    probabilities = np.zeros((item_count, folds.class_count), np.float32)
    cuts, threaded = sweeps.blocks(item_count), getattr(method, "applies_in_threads", False)

    def score_block(fold: int, counted: np.ndarray, block: slice) -> None:
        rows = np.arange(block.start, block.stop)
        output = checked_output(method.apply(states[fold], prepared, rows), len(rows), folds.class_count)
        by_fold[fold, block] = output.score
        probabilities[block] += output.probabilities * counted[block, None]

    for fold in progress.steps(range(len(states)), "Scoring"):
        counted = np.ones(item_count, bool)
        counted[folds.rows[(folds.fold != fold) & (folds.fold != NO_FOLD)]] = False
        # Whatever it works out for all rows, it does on every process.
        method.apply(states[fold], prepared, np.arange(1))
        shared = [by_fold[fold], *[probabilities] * (fold == len(states) - 1)]
        sweeps.sweep(partial(score_block, fold, counted), cuts, *shared, threaded=threaded)
        unseen = by_fold[fold, counted] if counted.any() else by_fold[fold]
        by_fold[fold] = (by_fold[fold] - unseen.mean()) / (unseen.std() or 1)
        score += by_fold[fold] * counted
        fits += counted
    probabilities /= fits[:, None]
    return Scored(by_fold, score / fits, probabilities)


def checked_output(returned: Any, row_count: int, class_count: int) -> Output:
    output = Output(*map(np.asarray, returned))
    if output.probabilities.shape != (row_count, class_count) or output.score.shape != (row_count,):
        raise InputError(
            f"The method's apply gave probabilities of shape {output.probabilities.shape} and scores of shape "
            f"{output.score.shape} for {row_count} rows and {class_count} classes."
        )
    if not (np.isfinite(output.score).all() and np.isfinite(output.probabilities).all()):
        raise InputError("The method gave NaN or infinite scores. If you changed its settings, try milder ones.")
    return output
