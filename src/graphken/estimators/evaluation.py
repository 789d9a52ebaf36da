"""How far to trust a model on your own data: against true labels, or by hiding classes that you know."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphken.core.graph import Graph
from graphken.core.graph_set import GraphSet
from graphken.core.labels import Labels
from graphken.errors import InputError, listing
from graphken.estimators import baseline, metrics
from graphken.estimators.base_rates import BaseRates, shares_among
from graphken.estimators.classifier import Classifier, check_classes
from graphken.estimators.evaluation_text import as_text
from graphken.estimators.metrics import TITLES, Answered, measures, ranking_metrics
from graphken.io.labels import from_outside
from graphken.io.options import listed
from graphken.runtime import progress

# Each run is a whole fit, so more classes than this are hidden in this many groups.
MOST_RUNS = 10
# Labels that calibrate are flagged at the chosen rate by construction, so this share is held back to test it.
TEST_SHARE = 0.25
# A class name this long or longer matches a true label in any letter case. Shorter names must match exactly.
SHORTEST_CASELESS_NAME = 3

__all__ = ["TITLES", "Evaluation", "evaluate", "measures", "ranking_metrics"]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The measures that `evaluate` returns. Printing it shows them in percent.

    Parameters
    ----------
    table : pandas.DataFrame
        One row for each run. `unknown_classes` names the classes that played the unknown, and `known_tested` and
        `unknown_tested` count the test items. The measures `accuracy`, `auroc`, `aupr`, `fpr_at_95`, `joint_f1`,
        `false_flags`, `unknowns_found` and `fdr` go from 0 to 1, as does `top_precision`, the share of unknown items
        among the `top` highest scores. A measure is missing if the run has no test items of a kind that it needs.
        `enough_labels` is false if the run had too few labels to flag some items, whatever their score.
    classes : pandas.DataFrame
        One row for each known `class` in each `run`, which is a row number of `table`. It has the number `tested`,
        the `precision` and `recall` of `closest`, and the `average_precision` and `top_precision` of the class's
        probability. A run with a single class has no rows.
    baseline, baseline_classes : pandas.DataFrame
        The same two tables for a plain baseline, on the same labels and test items: logistic regression, with the
        distance to the nearest label as its score. It flags nothing, so it lacks the measures of flags.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> shapes = {"path": nx.path_graph, "ring": nx.cycle_graph, "star": nx.star_graph}
    >>> graphs = [make(size) for make in shapes.values() for size in range(10, 50)]
    >>> labels = [name for name in shapes for _ in range(40)]
    >>> evaluation = gk.evaluate(gk.GraphClassifier(seed=0), graphs, labels=labels, hide="star")
    >>> evaluation.table[["unknown_classes", "known_tested", "unknown_tested"]]
      unknown_classes  known_tested  unknown_tested
    0            star            20              40
    >>> evaluation.mean["auroc"] > 0.9
    True
    """

    table: pd.DataFrame
    classes: pd.DataFrame
    baseline: pd.DataFrame
    baseline_classes: pd.DataFrame

    @property
    def mean(self) -> dict[str, float]:
        """The mean over the runs of each main measure, by its column's name. The baseline is no part of it."""
        return self.table[list(TITLES)].astype(float).mean().to_dict()

    def _as_json(self) -> str:
        """A record for each run, with its classes and its baseline inside."""
        runs = _with_classes(self.table, self.classes)
        for run, plain in zip(runs, _with_classes(self.baseline, self.baseline_classes), strict=True):
            run["baseline"] = plain
        return json.dumps(runs, indent=2)

    def __repr__(self) -> str:
        return as_text(self.table, self.classes, self.baseline, self.baseline_classes)


class _Run(NamedTuple):
    """What is kept of one fit."""

    labels: Labels  # that it learned from
    tested_rows: np.ndarray
    row: dict[str, Any]
    class_rows: list[dict[str, Any]]


def evaluate(
    model: Classifier,
    data: Any,
    *,
    labels: Any = None,
    truth: Any = None,
    hide: Iterable[Any] | str | None = None,
    top: int | None = None,
    id: str | None = None,
    label: str | None = None,
    unlabelled: Any = (),
    encoding: str | None = None,
) -> Evaluation:
    """Fit copies of a model, and measure them on labels that they did not see.

    With `truth`, one fit is judged on the unlabelled items, and any class without labels counts as unknown.
    Otherwise some classes lose their labels and play the unknown, and a quarter of the other labels is held back
    for testing. With one or two classes, a first run hides nothing.

    Parameters
    ----------
    model : NodeClassifier or GraphClassifier
        The model whose parameters the copies take. It is not changed. A hidden class passes its base rate on to the
        others.
    data : Graph, GraphSet, or anything else that the model's `fit` takes
        The items.
    labels : path, data frame, mapping or array, optional
        The items' labels, as in the model's `fit`.
    truth : path, data frame, mapping or array, optional
        The true labels of unlabelled items. It cannot be combined with `hide`.
    hide : class or list of classes, optional
        The classes to hide together, in one run. By default each class is hidden in turn, and more than ten
        classes are hidden in ten groups.
    top : int, optional
        How many of the highest-ranked test items `top_precision` looks at. By default, as many as there are to find.
    id : str, optional
        The column of `truth` that holds the ids.
    label : str, optional
        The column of `truth` that holds the labels.
    unlabelled : value or list of values, optional
        The values in `truth` that mean "no label".
    encoding : str, optional
        The text encoding of `truth`, if it is a file.

    Returns
    -------
    Evaluation
        The measures of each run and each class, and those of a plain baseline.

    Raises
    ------
    InputError
        If `hide` names a class that has no labels, if hiding leaves too few classes, if both `truth` and `hide` are
        given, if `top` is less than 1, or if there is no item to test on.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> shapes = {"path": nx.path_graph, "ring": nx.cycle_graph, "star": nx.star_graph}
    >>> graphs = [make(size) for make in shapes.values() for size in range(10, 50)]
    >>> labels = [name for name in shapes for _ in range(40)]
    >>> evaluation = gk.evaluate(gk.GraphClassifier(seed=0), graphs, labels=labels)
    >>> evaluation.table["unknown_classes"].tolist()
    ['path', 'ring', 'star']
    """
    if top is not None and not (isinstance(top, Integral) and top >= 1):
        raise InputError(f"--top must be a whole number of 1 or more, not {top!r}.")
    if truth is not None and hide:
        raise InputError("Give --truth or --hide, not both.")
    data = model.as_data(data, labels)
    method = model._checked_method()
    check_classes(data.labels, data.noun, method)
    classes = data.labels.classes
    BaseRates.of(model.base_rates, classes)  # A run that hides a class would let a mistake in its share pass.
    rng = np.random.default_rng(abs(model.seed))

    if truth is None:
        true_classes = data.labels.given
        runs = []
        with progress.shown():
            for hidden in progress.steps(
                _classes_to_hide(data.labels, hide, method.takes_one_class, rng), "Hiding classes"
            ):
                training_data = replace(data, labels=_labels_left(data.labels, hidden, rng))
                runs.append(_run_a_copy(model, training_data, classes, true_classes, top))
    else:
        true_labels = from_outside(truth, data.keys, listed(unlabelled), id, label, encoding, unknown_is_a_class=True)
        true_classes = _spelled_like(true_labels, classes).given
        runs = [_run_a_copy(model, data, classes, true_classes, top)]

    with model._context().entered():
        points = baseline.points_of(data)
        baseline_runs = [_run_the_baseline(points, run, true_classes, top, rng) for run in runs]
    return Evaluation(*_tables(runs), *_tables(baseline_runs))


def _run_a_copy(
    model: Classifier, data: Graph | GraphSet, all_classes: list[Any], truth: np.ndarray, top: int | None
) -> _Run:
    base_rates = shares_among(model.base_rates, data.labels.classes, all_classes)
    parameters: dict[str, Any] = model.get_params() | {"base_rates": base_rates}
    result = type(model)(**parameters).fit_predict(data)
    rows = np.flatnonzero(metrics.tested_items(result, truth))
    tested = result.table.iloc[rows]
    classes = list(result.summary["classes"])
    answered = Answered(
        true_class=truth[rows].astype(str),
        classes=classes,
        closest=tested["closest"].to_numpy().astype(str),
        probabilities=tested[[f"prob_{name}" for name in classes]].to_numpy(float),
        score=tested["score"].to_numpy(),
    )
    row = measures(result, truth) | metrics.top_measures(~answered.is_known, answered.score, top)
    row["enough_labels"] = bool(result.summary["enough_labels"])
    return _Run(_usable_labels(data), rows, row, metrics.class_measures(answered, top))


def _run_the_baseline(
    points: baseline.PointsOf, run: _Run, truth: np.ndarray, top: int | None, rng: np.random.Generator
) -> _Run:
    """On the labels and the test items of the model's `run`."""
    probabilities, score = baseline.answers(points, run.labels, run.tested_rows, rng)
    classes = [str(name) for name in run.labels.classes]
    closest = np.array(classes)[probabilities.argmax(axis=1)]
    answered = Answered(truth[run.tested_rows].astype(str), classes, closest, probabilities, score)
    row = {
        "unknown_classes": run.row["unknown_classes"],
        **metrics.measures_without_flags(answered),
        **metrics.top_measures(~answered.is_known, score, top),
    }
    return run._replace(row=row, class_rows=metrics.class_measures(answered, top))


def _usable_labels(data: Graph | GraphSet) -> Labels:
    """Without those of unreadable molecules, and without a class that only they have."""
    if isinstance(data, Graph):
        return data.labels
    readable = data.labels.of(data.readable)
    codes = np.full(len(data), -1)
    codes[data.readable] = readable.codes
    return replace(data.labels, classes=readable.classes, codes=codes)


def _tables(runs: list[_Run]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of the runs, and of their classes."""
    class_rows = [{"run": number} | row for number, run in enumerate(runs) for row in run.class_rows]
    classes = pd.DataFrame(class_rows, columns=["run", *metrics.CLASS_COLUMNS])
    table = pd.DataFrame([run.row for run in runs])
    return table.astype({"top": "Int64"}), classes.astype({"top": "Int64"})


def _with_classes(table: pd.DataFrame, classes: pd.DataFrame) -> list[dict[str, Any]]:
    records = json.loads(table.to_json(orient="records"))
    for number, record in enumerate(records):
        of_run = classes[classes["run"] == number].drop(columns="run")
        record["classes"] = json.loads(of_run.to_json(orient="records"))
    return records


def _classes_to_hide(labels: Labels, hide: Any, takes_one_class: bool, rng: np.random.Generator) -> list[np.ndarray]:
    """For each run, the codes of the classes that play the unknown."""
    if isinstance(hide, str | int):
        hide = [hide]
    names = [str(name) for name in labels.classes]
    chosen = {str(name) for name in hide or ()}

    absent = sorted(chosen - set(names))
    if absent:
        raise InputError(f"--hide names {listing(absent)}, but the classes are {listing(names)}.")
    if len(chosen) == len(names):
        raise InputError("Hiding must leave a class. Hide fewer, or pass --truth.")
    if len(names) - len(chosen) == 1 and not takes_one_class:
        raise InputError("For this method, hiding must leave two classes. Hide fewer, or pass --truth.")

    if chosen:
        return [np.flatnonzero(np.isin(names, list(chosen)))]
    nothing = np.zeros(0, int)
    if len(names) == 1 or (len(names) == 2 and not takes_one_class):
        return [nothing]
    if len(names) == 2:  # Hiding either leaves no classes to tell apart, so a run that hides nothing tests that.
        return [nothing, np.array([0]), np.array([1])]
    if len(names) <= MOST_RUNS:
        return [np.array([code]) for code in range(len(names))]
    return np.array_split(rng.permutation(len(names)), MOST_RUNS)


def _labels_left(labels: Labels, hidden: np.ndarray, rng: np.random.Generator) -> Labels:
    """The labels without the hidden classes, and without a test share of each other class."""
    kept_codes = np.setdiff1d(np.arange(len(labels.classes)), hidden)
    codes = np.full(len(labels.codes), -1)
    for new_code, old_code in enumerate(kept_codes):
        in_class = labels.codes == old_code
        codes[in_class] = new_code

        # Suggested labels are not a random sample of their class, so they never test.
        candidates = np.flatnonzero(in_class & ~labels.suggested)
        held_back = rng.choice(candidates, int(TEST_SHARE * len(candidates)), replace=False)
        codes[held_back] = -1

    if np.array_equal(codes >= 0, labels.codes >= 0):
        raise InputError(
            f"There is nothing to test on: a class needs {1 / TEST_SHARE:.0f} labels for one to be held back. "
            "Label more, or pass --truth."
        )

    classes = [labels.classes[code] for code in kept_codes]
    return Labels(classes, codes, suggested=labels.suggested & (codes >= 0))


def _spelled_like(true_labels: Labels, known_classes: list[Any]) -> Labels:
    """Give a true label the spelling of the known class that differs from it only in letter case."""
    spellings = {str(name).casefold(): name for name in known_classes if len(str(name)) >= SHORTEST_CASELESS_NAME}
    classes = [spellings.get(str(name).casefold(), name) for name in true_labels.classes]
    return replace(true_labels, classes=classes)
