"""How far to trust a model on your own data: against true labels, or by hiding classes that you know."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from graphken.core.labels import UNKNOWN, Labels
from graphken.errors import InputError, listing
from graphken.estimators import metrics
from graphken.estimators.classifier import Classifier
from graphken.io.labels import from_outside
from graphken.io.one_graph.reading import listed
from graphken.results.result import Result
from graphken.runtime import progress

MOST_RUNS = 10
TEST_SHARE = 0.25  # Labels that calibrate are flagged at the chosen rate by construction, so others must test it.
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
    """`table` has a row per run, with measures from 0 to 1."""

    table: pd.DataFrame

    @property
    def mean(self) -> dict[str, float]:
        return self.table[list(TITLES)].astype(float).mean().to_dict()

    def __repr__(self) -> str:
        shown = self.table.set_index("unknown_classes")[list(TITLES)].astype(float).rename_axis("Unknown classes")
        shown = shown.rename(index=lambda names: names if len(names) <= 30 else names[:27] + "...")
        if len(shown) > 1:
            shown = pd.concat([shown, shown.mean().to_frame("(mean)").T]).rename_axis(shown.index.name)
        table = shown.rename(columns=TITLES).rename_axis(index=None, columns=shown.index.name)
        tested = self.table[["known_tested", "unknown_tested"]].mean()
        return (
            table.to_string(float_format="{:.1%}".format, na_rep="-")
            + f"\n\nA row tests about {tested.iloc[0]:,.0f} known and {tested.iloc[1]:,.0f} unknown items."
        )


def measures(result: Result, truth: np.ndarray) -> dict[str, Any]:
    """Judge a result on its unlabelled items that have a true label. `truth` follows its rows; None means none."""
    judged = result.table["given"].isna().to_numpy() & result.table["score"].notna().to_numpy() & pd.notna(truth)
    if not judged.any():
        raise InputError("There is nothing to test on: no unlabelled item has a true label.")
    table, names = result.table[judged], truth[judged].astype(str)
    unknown, flagged = ~np.isin(names, list(result.summary["classes"])), table["unknown"].to_numpy()

    def mean(values: np.ndarray) -> float | None:
        return float(values.mean()) if len(values) else None

    return {
        "unknown_classes": ", ".join(np.unique(names[unknown])) or "(none)",
        "known_tested": int((~unknown).sum()),
        "unknown_tested": int(unknown.sum()),
        "accuracy": mean((table["closest"].to_numpy().astype(str) == names)[~unknown]),
        **metrics.ranking_metrics(unknown, table["score"].to_numpy()),
        "joint_f1": metrics.joint_f1(np.where(unknown, UNKNOWN, names), table["prediction"].to_numpy().astype(str)),
        "false_flags": mean(flagged[~unknown]),
        "unknowns_found": mean(flagged[unknown]),
        "fdr": mean(~unknown[flagged]) or 0.0,
    }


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
    """Fit copies of `model`, and measure them on labels that they did not see.

    With `truth` (a file, frame, mapping or array, like `labels`), one fit is judged on the unlabelled items.
    Otherwise the classes in `hide`, or each class in turn, lose their labels and play the unknown.
    The last four keywords say how to read `truth`, as in `read_graph`.
    """
    data = model.as_data(data, labels)

    def run(labelled: Any, true_labels: np.ndarray) -> dict[str, Any]:
        return measures(type(model)(**model.get_params()).fit_predict(labelled), true_labels)

    if truth is not None:
        if hide:
            raise InputError("Give --truth or --hide, not both.")
        spelling = {str(name).casefold(): name for name in data.labels.classes if len(str(name)) > 2}
        true = from_outside(truth, data.keys, listed(unlabelled), id, label, encoding, unknown_is_a_class=True)
        true = replace(true, classes=[spelling.get(str(name).casefold(), name) for name in true.classes])
        return Evaluation(pd.DataFrame([run(data, true.given)]))
    rng, rows = np.random.default_rng(abs(model.seed)), []
    with progress.shown():
        for hidden in progress.steps(list(_hidden_sets(data.labels, hide, rng)), "Hiding classes"):
            rows.append(run(replace(data, labels=_without(data.labels, hidden, rng)), data.labels.given))
    return Evaluation(pd.DataFrame(rows))


def _hidden_sets(labels: Labels, hide: Any, rng: np.random.Generator) -> Iterator[np.ndarray]:
    names = [str(name) for name in labels.classes]
    wanted = {str(name) for name in ([hide] if isinstance(hide, str | int) else hide or ())}
    if absent := sorted(wanted - set(names)):
        raise InputError(f"--hide names {listing(absent)}, but the classes are {listing(names)}.")
    if len(names) - max(len(wanted), 1) < 2:
        raise InputError("Hiding must leave two classes. Hide fewer, label a third class, or pass --truth.")
    if wanted:
        yield np.flatnonzero(np.isin(names, list(wanted)))
    elif len(names) <= MOST_RUNS:
        yield from np.arange(len(names))[:, None]
    else:
        yield from np.array_split(rng.permutation(len(names)), MOST_RUNS)


def _without(labels: Labels, hidden: np.ndarray, rng: np.random.Generator) -> Labels:
    """The labels less the hidden classes, and less a test share of each other class."""
    kept, codes = np.setdiff1d(np.arange(len(labels.classes)), hidden), np.full(len(labels.codes), -1)
    for new, old in enumerate(kept):
        codes[labels.codes == old] = new
        drawn = np.flatnonzero((labels.codes == old) & ~labels.suggested)
        codes[rng.choice(drawn, int(TEST_SHARE * len(drawn)), replace=False)] = -1
    return Labels([labels.classes[old] for old in kept], codes, labels.suggested & (codes >= 0))
