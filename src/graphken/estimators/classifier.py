"""What classifying nodes and classifying whole graphs share."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from graphken.calibrate.calibration_set import CalibrationSet, ScoredItems
from graphken.calibrate.cautions import LABELS
from graphken.calibrate.decision import decide
from graphken.calibrate.driver import CrossFit, score_items
from graphken.core.labels import Labels
from graphken.core.method import BaseMethod, Method
from graphken.errors import InputError
from graphken.estimators.base_rates import BaseRates, checked_shares
from graphken.estimators.estimator import Estimator
from graphken.results.explain.subject import Describer, Subject
from graphken.results.result import Result
from graphken.results.summary import ClassifierSummary
from graphken.results.tables import classifier_table

MAX_CLASSES = 1000
ALL_DIFFERENT_FROM = 20  # labels; when so many all differ, they are ids or names and not classes
NEARLY_ALL = 0.9  # of the unlabelled items
FEWEST_FLAGS_TO_DOUBT = 20


@dataclass(frozen=True, eq=False)
class ClassifierState:
    classes: list[str | int | float | bool]


State = TypeVar("State", bound=ClassifierState)


class Items(NamedTuple):
    """The items of one run. The arrays cover all that are scored, and the result lists the first `listed`."""

    noun: str
    ids: pd.Series
    given: np.ndarray  # each one's label, or None
    classes: list[Any]  # those that the fits know
    degrees: np.ndarray
    listed: int
    describer: Describer


class Classified(NamedTuple):
    table: pd.DataFrame  # of all scored items
    facts: ClassifierSummary
    subject: Subject


class Classifier(Estimator[State]):
    read_by_predict: ClassVar[tuple[str, ...]] = (*Estimator.read_by_predict, "base_rates")

    classes_: list[Any]
    result_: Result

    def __init__(
        self,
        method: str | Method = "auto",
        *,
        false_flags: float | None = None,
        fdr: float | None = None,
        base_rates: Mapping[Any, float] | None = None,
        method_options: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.false_flags = false_flags
        self.fdr = fdr
        self.base_rates = base_rates
        self.method_options = method_options
        self.seed = seed
        self.device = device
        self.threads = threads

    @staticmethod
    @abstractmethod
    def as_data(data: Any, labels: Any = None) -> Any:
        """Whatever `fit` takes, as a `Graph` or a `GraphSet`."""

    @abstractmethod
    def fit(self, data: Any, labels: Any = None) -> Self: ...

    def fit_predict(self, data: Any, labels: Any = None) -> Result:
        """Fit, and return the answer for the same items.

        Parameters
        ----------
        data, labels
            As for `fit`.
        """
        return self.fit(data, labels).result_

    def _keep(self, method: Any, state: State) -> None:
        super()._keep(method, state)
        self.classes_ = state.classes

    def _check_parameters(self) -> None:
        super()._check_parameters()
        checked_shares(self.base_rates)

    def _read_by_predict(self) -> dict[str, Any]:
        return super()._read_by_predict() | {"base_rates": checked_shares(self.base_rates) or None}

    def _check_classes(self, labels: Labels, noun: str, method: BaseMethod[Any, Any], former: list[Any]) -> None:
        """Before the work starts. In `predict`, the `former` classes are the model's."""
        check_classes(labels, noun, method)
        BaseRates.of(self.base_rates, labels.classes, former)

    def _classified(self, items: Items, prepared: Any, fitted: CrossFit[Any]) -> Classified:
        """Score every item, and judge those that are listed and have no label."""
        folds = fitted.folds
        given = items.given
        judged = pd.isna(given)
        judged[items.listed :] = False
        calibrates = np.zeros(len(given), bool)
        calibrates[folds.rows] = folds.calibrates

        scored = score_items(self.method_, prepared, fitted, len(given))
        scored_items = ScoredItems(
            scored.by_fit, scored.probabilities.argmax(axis=1), items.degrees, judged, calibrates
        )
        calibration = CalibrationSet.cross_fitted(folds, scored_items, items.classes)
        decision = decide(calibration, scored_items, self._promise(), LABELS)

        unlabelled = int(judged.sum())
        notes = decision.notes + _notes_on_flags(decision.facts.flagged, unlabelled)
        # The flags are decided first, so that a mistaken base rate cannot break the promise.
        base_rates = BaseRates.of(self.base_rates, items.classes, self.classes_)
        matched_on = None
        if base_rates is not None:
            pool = np.flatnonzero(judged & ~decision.unknown)
            probabilities, matched_on = base_rates.rescaled(scored.probabilities, pd.isna(given), pool, folds)
            scored = scored._replace(probabilities=probabilities)
            if 0 < len(np.unique(calibration.classes)) < len(items.classes):
                notes.append("In these notes, an item's closest class is the one that it had before the base rates.")

        label_counts = np.bincount(folds.classes, minlength=folds.class_count)
        chosen = [self.method_.chosen(fit) for fit in fitted.fits]
        facts = ClassifierSummary(
            **self._run_facts(),
            **vars(decision.facts),
            item=items.noun,
            items=items.listed,
            labelled=items.listed - unlabelled,
            unlabelled=unlabelled,
            classes=dict(zip(map(str, items.classes), label_counts.tolist(), strict=True)),
            chosen=[choices for choices in chosen if choices is not None],
            base_rates=None if base_rates is None else base_rates.by_class,
            base_rates_matched_on=matched_on,
            notes=notes,
        )
        table = classifier_table(items.ids, given, items.classes, scored, decision)
        return Classified(table, facts, self._subject(table, items, prepared, fitted.fits[0]))

    def _subject(self, table: pd.DataFrame, items: Items, prepared: Any, fit: Any) -> Subject:
        method = self.method_

        def embed(rows: np.ndarray) -> np.ndarray:
            output = method.apply(fit, prepared, rows)
            has_embedding = np.ndim(output.embedding) == 2 and np.size(output.embedding)
            return output.embedding if has_embedding else output.probabilities

        columns = ["id", "unknown", "closest", "confidence", "p_value", "score", "given"]
        return Subject(table[columns], embed, items.describer, items.listed, threaded=method.applies_in_threads)


def _notes_on_flags(flagged: int, unlabelled: int) -> list[str]:
    if flagged <= max(NEARLY_ALL * unlabelled, FEWEST_FLAGS_TO_DOUBT):
        return []
    return [
        "Nearly every unlabelled item was flagged. If some are of known classes, the labelled ones differ from "
        "them in another way, such as a column that was filled in when labelling. Leave it out with --ignore."
    ]


def check_classes(labels: Labels, noun: str, method: BaseMethod[Any, Any]) -> None:
    classes = labels.classes
    if not classes:
        raise InputError(
            f"No {noun} has a label. Fill in a column 'label', name another with --label, or pass a file with --labels."
        )
    if len(classes) == 1 and not method.takes_one_class:
        raise InputError(
            f"Every label is {classes[0]!r}, and this method needs two classes. "
            f"Use --method auto, which learns from a single class, or label some {noun}s of a second one."
        )
    if len(classes) == len(labels.codes) >= ALL_DIFFERENT_FROM:
        raise InputError(f"Every {noun} has a label of its own, such as {classes[0]!r}. Is --label the right column?")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Is --label the right column?"
        )
