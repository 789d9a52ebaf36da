"""What classifying nodes and classifying whole graphs share."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd

from graphken.calibrate.cautions import nearly_all, relabelled
from graphken.calibrate.flags import Promise, decide
from graphken.calibrate.folds import Folds, score_items
from graphken.core.labels import Labels
from graphken.core.method import Method, State
from graphken.errors import InputError
from graphken.estimators.estimator import Estimator
from graphken.results.explain.subject import Describer, Subject
from graphken.results.result import Result
from graphken.results.tables import table_of
from graphken.version import __version__

MAX_CLASSES = 1000


class Classifier(Estimator):
    classes_: list[Any]
    result_: Result

    def __init__(
        self,
        method: str | Method = "auto",
        *,
        false_flags: float | None = None,
        fdr: float | None = None,
        method_options: Mapping[str, Any] | None = None,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.false_flags = false_flags
        self.fdr = fdr
        self.method_options = method_options
        self.seed = seed
        self.device = device
        self.threads = threads

    @staticmethod
    def as_data(data: Any, labels: Any = None) -> Any:
        """Whatever `fit` takes, as a `Graph` or a `GraphSet`."""
        raise NotImplementedError

    def fit(self, data: Any, labels: Any = None) -> Self:
        raise NotImplementedError

    def fit_predict(self, data: Any, labels: Any = None) -> Result:
        return self.fit(data, labels).result_

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.classes_ = state["classes"]

    def _classified(
        self,
        ids: pd.Series,
        given: np.ndarray,
        prepared: Any,
        folds: Folds,
        fits: list[State],
        degrees: np.ndarray | None = None,
        shown: np.ndarray | None = None,
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The table and the summary's facts. Unlabelled items outside `shown`, a mask, are scored and not judged."""
        classes, given = self.classes_, given.copy()
        restored = pd.isna(given[folds.rows])
        fitted = np.array(classes, object)[folds.classes]
        given[folds.rows[restored]] = fitted[restored]
        changed = int((np.char.lower(given[folds.rows].astype(str)) != np.char.lower(fitted.astype(str))).sum())
        shown = np.ones(len(ids), bool) if shown is None else shown
        pool = np.flatnonzero(pd.isna(given) & shown)
        scored = score_items(self.method_, prepared, fits, folds, len(ids))
        decision = decide(scored, folds, pool, Promise.of(self.false_flags, self.fdr), classes, degrees)
        facts = {
            "graphken": __version__,
            "job": self.job,
            "items": int(shown.sum()),
            "labelled": int(shown.sum()) - len(pool),
            "unlabelled": len(pool),
            "classes": dict(zip(map(str, classes), np.bincount(folds.classes).tolist(), strict=True)),
            **decision.facts,
            **self._method_facts(),
            "chosen": [fit["chosen"] for fit in fits if "chosen" in fit],
            "notes": [*decision.notes, *nearly_all(decision.facts["flagged"], len(pool)), *relabelled(changed)],
        }
        return table_of(ids, given, classes, scored, decision), facts

    def _subject(
        self, table: pd.DataFrame, prepared: Any, fits: list[State], describer: Describer, listed: int
    ) -> Subject:
        method = self.method_

        def embed(rows: np.ndarray) -> np.ndarray:
            chances, _, embedding = method.apply(fits[0], prepared, rows)
            return embedding if np.ndim(embedding) == 2 and np.size(embedding) else chances

        columns = ["id", "unknown", "closest", "confidence", "p_value", "score", "given"]
        return Subject(table[columns], embed, describer, listed, threaded=getattr(method, "applies_in_threads", False))


def check_classes(labels: Labels, noun: str) -> None:
    classes = labels.classes
    if not classes:
        raise InputError(
            f"No {noun} has a label. Fill in a column 'label', name another with --label, or pass a file with --labels."
        )
    if len(classes) == 1:
        raise InputError(f"Every label is {classes[0]!r}: a single class. Label some {noun}s of a second class.")
    if len(classes) == len(labels.codes) >= 20:
        raise InputError(f"Every {noun} has a label of its own, such as {classes[0]!r}. Is --label the right column?")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Is --label the right column?"
        )
