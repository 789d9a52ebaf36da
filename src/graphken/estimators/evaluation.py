"""How far to trust a model on your own data: against true labels, or by hiding classes that you know."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score, roc_curve

from graphken.core.graph import Graph
from graphken.core.graph_set import GraphSet
from graphken.core.labels import UNKNOWN, Labels
from graphken.errors import InputError, listing
from graphken.estimators.classifier import Classifier
from graphken.io.labels import from_outside
from graphken.io.options import listed
from graphken.results.result import Result
from graphken.runtime import progress

# Each run is a whole fit, so more classes than this are hidden in this many groups.
MOST_RUNS = 10
# Labels that calibrate are flagged at the chosen rate by construction, so this share is held back to test it.
TEST_SHARE = 0.25
# `fpr_at_95` is read at the first threshold that finds this share of the unknown items.
TRUE_POSITIVE_RATE = 0.95
# A class name this long or longer matches a true label in any letter case. Shorter names must match exactly.
SHORTEST_CASELESS_NAME = 3
# A run's unknown classes are cut to this many characters in the printed table.
LONGEST_ROW_NAME = 30

# The measures that are printed and averaged, with their headings.
TITLES = {
    "accuracy": "Accuracy",
    "auroc": "AUROC",
    "aupr": "AUPR",
    "fpr_at_95": "FPR at 95% TPR",
    "joint_f1": "Joint F1",
    "false_flags": "False flags",
    "unknowns_found": "Unknowns found",
}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The measures that `evaluate` returns. Printing it shows them in percent.

    Parameters
    ----------
    table : pandas.DataFrame
        One row for each run. `unknown_classes` names the classes that played the unknown, and `known_tested` and
        `unknown_tested` count the test items. The measures `accuracy`, `auroc`, `aupr`, `fpr_at_95`, `joint_f1`,
        `false_flags`, `unknowns_found` and `fdr` go from 0 to 1. A measure is missing if the run has no test items
        of a kind that it needs.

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

    @property
    def mean(self) -> dict[str, float]:
        """Each printed measure's mean over the runs, by its column's name."""
        return self.table[list(TITLES)].astype(float).mean().to_dict()

    def __repr__(self) -> str:
        shown = self.table.set_index("unknown_classes")[list(TITLES)].astype(float)
        shown = shown.rename(index=_shortened)
        if len(shown) > 1:
            shown = pd.concat([shown, pd.DataFrame([self.mean], index=["(mean)"])])
        # As the name of the columns, the first heading is printed on the same line as the others.
        shown = shown.rename(columns=TITLES).rename_axis(index=None, columns="Unknown classes")
        text = shown.to_string(float_format="{:.1%}".format, na_rep="-")

        known_count = self.table["known_tested"].mean()
        unknown_count = self.table["unknown_tested"].mean()
        return f"{text}\n\nA row tests about {known_count:,.0f} known and {unknown_count:,.0f} unknown items."


def evaluate(
    model: Classifier,
    data: Any,
    *,
    labels: Any = None,
    truth: Any = None,
    hide: Iterable[Any] | str | None = None,
    id: str | None = None,
    label: str | None = None,
    unlabelled: Any = (),
    encoding: str | None = None,
) -> Evaluation:
    """Fit copies of a model, and measure them on labels that they did not see.

    With `truth`, one fit is judged on the unlabelled items, and any class without labels counts as unknown.
    Otherwise some classes lose their labels and play the unknown, and a quarter of the other labels is held back
    for testing.

    Parameters
    ----------
    model : NodeClassifier or GraphClassifier
        The model whose parameters the copies take. It is not changed.
    data : Graph, GraphSet, or anything else that the model's `fit` takes
        The items.
    labels : path, data frame, mapping or array, optional
        The items' labels, as in the model's `fit`.
    truth : path, data frame, mapping or array, optional
        The true labels of unlabelled items. It cannot be combined with `hide`.
    hide : class or list of classes, optional
        The classes to hide together, in one run. By default each class is hidden in turn, and more than ten
        classes are hidden in ten groups.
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
        The measures of each run.

    Raises
    ------
    InputError
        If `hide` names a class that has no labels, if hiding leaves fewer than two classes, if both `truth` and
        `hide` are given, or if there is no item to test on.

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
    data = model.as_data(data, labels)
    if truth is None:
        return _evaluate_by_hiding(model, data, hide)
    if hide:
        raise InputError("Give --truth or --hide, not both.")

    true_labels = from_outside(truth, data.keys, listed(unlabelled), id, label, encoding, unknown_is_a_class=True)
    true_labels = _spelled_like(true_labels, data.labels.classes)
    row = _measure_a_copy(model, data, true_labels.given)
    return Evaluation(pd.DataFrame([row]))


def measures(result: Result, truth: np.ndarray) -> dict[str, Any]:
    """Judge a result on its unlabelled items that have a true label, giving one row of an `Evaluation`.

    `truth` holds the true class of each row of the result, or None where there is none.
    """
    is_unlabelled = result.table["given"].isna().to_numpy()
    has_score = result.table["score"].notna().to_numpy()
    is_tested = is_unlabelled & has_score & pd.notna(truth)
    if not is_tested.any():
        raise InputError("There is nothing to test on: no unlabelled item has a true label.")

    tested = result.table[is_tested]
    true_class = truth[is_tested].astype(str)
    is_known = np.isin(true_class, list(result.summary["classes"]))
    is_unknown = ~is_known
    is_flagged = tested["unknown"].to_numpy()
    closest_is_right = tested["closest"].to_numpy().astype(str) == true_class
    right_prediction = np.where(is_unknown, UNKNOWN, true_class)
    prediction = tested["prediction"].to_numpy().astype(str)

    return {
        "unknown_classes": ", ".join(np.unique(true_class[is_unknown])) or "(none)",
        "known_tested": int(is_known.sum()),
        "unknown_tested": int(is_unknown.sum()),
        "accuracy": _share(closest_is_right[is_known]),
        **ranking_metrics(is_unknown, tested["score"].to_numpy()),
        "joint_f1": _weighted_f1(right_prediction, prediction),
        "false_flags": _share(is_flagged[is_known]),
        "unknowns_found": _share(is_flagged[is_unknown]),
        # With no flags there is no false discovery.
        "fdr": _share(is_known[is_flagged]) or 0.0,
    }


def ranking_metrics(is_unknown: np.ndarray, score: np.ndarray) -> dict[str, float | None]:
    """How well the scores rank unknown items above known ones. Each measure is None unless there are both kinds."""
    if is_unknown.all() or not is_unknown.any():
        return {"auroc": None, "aupr": None, "fpr_at_95": None}

    # Every threshold is kept, since the first to reach the rate may lie on a straight part of the curve.
    false_positive_rate, true_positive_rate, _ = roc_curve(is_unknown, score, drop_intermediate=False)
    first_to_reach = np.argmax(true_positive_rate >= TRUE_POSITIVE_RATE)
    return {
        "auroc": float(roc_auc_score(is_unknown, score)),
        "aupr": float(average_precision_score(is_unknown, score)),
        "fpr_at_95": float(false_positive_rate[first_to_reach]),
    }


def _evaluate_by_hiding(model: Classifier, data: Graph | GraphSet, hide: Any) -> Evaluation:
    rng = np.random.default_rng(abs(model.seed))
    rows = []
    with progress.shown():
        runs = _classes_to_hide(data.labels, hide, rng)
        for hidden in progress.steps(runs, "Hiding classes"):
            training_data = replace(data, labels=_labels_left(data.labels, hidden, rng))
            rows.append(_measure_a_copy(model, training_data, data.labels.given))
    return Evaluation(pd.DataFrame(rows))


def _measure_a_copy(model: Classifier, data: Graph | GraphSet, truth: np.ndarray) -> dict[str, Any]:
    copy = type(model)(**model.get_params())
    return measures(copy.fit_predict(data), truth)


def _classes_to_hide(labels: Labels, hide: Any, rng: np.random.Generator) -> list[np.ndarray]:
    """For each run, the codes of the classes that play the unknown."""
    if isinstance(hide, str | int):
        hide = [hide]
    names = [str(name) for name in labels.classes]
    chosen = {str(name) for name in hide or ()}

    absent = sorted(chosen - set(names))
    if absent:
        raise InputError(f"--hide names {listing(absent)}, but the classes are {listing(names)}.")
    hidden_count = len(chosen) if chosen else 1
    if len(names) - hidden_count < 2:
        raise InputError("Hiding must leave two classes. Hide fewer, label a third class, or pass --truth.")

    if chosen:
        return [np.flatnonzero(np.isin(names, list(chosen)))]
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

    classes = [labels.classes[code] for code in kept_codes]
    return Labels(classes, codes, suggested=labels.suggested & (codes >= 0))


def _spelled_like(true_labels: Labels, known_classes: list[Any]) -> Labels:
    """Give a true label the spelling of the known class that differs from it only in letter case."""
    spellings = {str(name).casefold(): name for name in known_classes if len(str(name)) >= SHORTEST_CASELESS_NAME}
    classes = [spellings.get(str(name).casefold(), name) for name in true_labels.classes]
    return replace(true_labels, classes=classes)


def _weighted_f1(truth: np.ndarray, prediction: np.ndarray) -> float:
    """The F1 of each class, weighted by its true size."""
    # scikit-learn sorts the labels several times, which is much quicker for numbers than for text.
    codes, _ = pd.factorize(np.concatenate([truth, prediction]))
    true_codes, predicted_codes = np.split(codes, 2)
    return float(f1_score(true_codes, predicted_codes, average="weighted"))


def _share(is_true: np.ndarray) -> float | None:
    return float(is_true.mean()) if len(is_true) else None


def _shortened(name: str) -> str:
    if len(name) <= LONGEST_ROW_NAME:
        return name
    return name[: LONGEST_ROW_NAME - len("...")] + "..."
