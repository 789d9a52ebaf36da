"""The estimator for many graphs or molecules, some of them labelled."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.calibrate.folds import Folds, fit_folds, renumbered, split
from graphken.core.cells import positions
from graphken.core.graph_set import GraphSet
from graphken.core.labels import Labels
from graphken.core.method import State, prepared_by
from graphken.core.packed import PackedGraphs, joined, like
from graphken.estimators.classifier import Classifier, check_classes
from graphken.features.graphs.subtrees import signatures
from graphken.io.many_graphs.reading import as_graph_set
from graphken.methods.graphs import METHODS
from graphken.results.explain.of_graphs import GraphDescriber
from graphken.results.result import Result
from graphken.results.tables import as_ids, with_unreadable

POOL_KEPT = 10_000  # unlabelled graphs that a model keeps, if its method learns from them


class GraphClassifier(Classifier):
    """Give each graph or molecule a known class or `unknown`, at a chosen error rate.

    `false_flags` (0.05 unless `fdr` is given) bounds the share of known graphs that are flagged; `fdr` bounds
    the share of flags that are wrong. `method` is a name or an object that follows `graphken.Method`, and
    `method_options` changes its settings.
    """

    job, methods = "graphs", METHODS
    as_data = staticmethod(as_graph_set)

    def fit(self, data: Any, labels: Any = None) -> Self:
        """Fit on anything that `read_graphs` takes or gives. The answer for these graphs is left in `result_`."""
        method, graphs = self._checked_method(), as_graph_set(data, labels)
        packed, usable = graphs.readable_graphs(), graphs.labels.of(graphs.readable)
        check_classes(usable, graphs.noun)
        with self._working():
            prepared, folds, fits = self._cross_fitted(method, packed, usable)
            kept, pool = folds.rows, np.flatnonzero(usable.codes < 0)
            if _learns_from_pool(method):
                kept, own = np.append(kept, np.random.default_rng(self.seed).permutation(pool)[:POOL_KEPT]), {}
            else:
                own = {"learned": getattr(prepared, "learned", None), "fits": fits}
            self.method_, self.classes_ = method, usable.classes
            self.state_ = own | {
                "classes": usable.classes,
                "graphs": packed.take(kept).as_state(),  # the labelled ones first
                "ids": graphs.keys.take(graphs.readable[kept]).to_pylist(),
                "folds": asdict(folds),
                "salts_kept": graphs.salts_kept,
            }
            self.result_ = self._answer(graphs, packed, [], prepared, folds, fits)
        return self

    def _predict(self, state: State, data: Any) -> Result:
        """Score new graphs. The graphs labelled at fitting calibrate again beside them.

        A method that learns from the unlabelled graphs is fitted again, with the new ones among them: it had seen
        the calibration graphs, and the promise needs both to be treated alike.
        """
        graphs = as_graph_set(data)
        graphs.check_salts(state["salts_kept"])
        count = len(graphs.readable)
        with self._working():
            packed, rows = _with_kept(graphs, PackedGraphs.from_state(state["graphs"]), state["ids"])
            folds = Folds.from_state(state["folds"], len(self.classes_))
            others = [f"fitted {id}" for id, row in zip(state["ids"], rows, strict=True) if row >= count]
            rows = rows[: len(folds.rows)]
            if not _learns_from_pool(self.method_):
                prepared = prepared_by(self.method_, packed, state["learned"])
                return self._answer(graphs, packed, others, prepared, *renumbered(folds, state["fits"], rows))
            codes, suggested = np.full(len(packed), -1), np.zeros(len(packed), bool)
            codes[rows], suggested[rows] = folds.classes, folds.suggested
            fitted = self._cross_fitted(self.method_, packed, Labels(self.classes_, codes, suggested))
            return self._answer(graphs, packed, others, *fitted)

    def _cross_fitted(self, method: Any, packed: PackedGraphs, labels: Labels) -> tuple[Any, Folds, list[State]]:
        rng, prepared = np.random.default_rng(self.seed), method.prepare(packed)
        folds = split(labels, rng, signatures(packed.take(np.flatnonzero(labels.codes >= 0))))
        return prepared, folds, fit_folds(method, prepared, folds, rng)

    def _answer(
        self,
        graphs: GraphSet,
        packed: PackedGraphs,
        kept_ids: list[str],
        prepared: Any,
        folds: Folds,
        fits: list[State],
    ) -> Result:
        """`packed` holds the set's readable graphs, and then any that the model had kept."""
        readable, ids = graphs.readable, as_ids(graphs.ids)[graphs.readable]
        given, shown = np.full(len(packed), None, object), np.arange(len(packed)) < len(readable)
        given[shown], suggested = graphs.labels.given[readable], graphs.labels.suggested.copy()
        suggested[readable[folds.rows[shown[folds.rows]]]] = np.asarray(folds.suggested)[shown[folds.rows]]
        ids = pd.Series([*ids.tolist(), *kept_ids], dtype=object) if kept_ids else ids.reset_index(drop=True)
        scored, facts = self._classified(ids, given, prepared, folds, fits, shown=shown)
        table = with_unreadable(scored[shown], graphs)
        for column in ("prediction", "given"):
            table[column] = table[column].where(table["problem"].isna(), graphs.labels.given)
        notes = graphs.notes() + facts.pop("notes")
        summary = facts | {"item": graphs.noun, "items": len(graphs), **graphs.account(), "notes": notes}
        subject = self._subject(scored, prepared, fits, GraphDescriber.of(graphs, (packed,)), len(readable))
        return Result.explained(table, summary, subject, suggested)


def _learns_from_pool(method: Any) -> bool:
    return getattr(method, "learns_from_pool", False)


def _with_kept(graphs: GraphSet, kept: PackedGraphs, ids: list[str]) -> tuple[PackedGraphs, np.ndarray]:
    """The new graphs, then the kept ones that are not among them; and where each kept one now stands."""
    new = like(graphs.readable_graphs(), kept.names)
    rows = positions(pa.array(ids, pa.large_string()), graphs.keys.take(graphs.readable))
    absent = np.flatnonzero((rows < 0) | (signatures(new.take(rows.clip(0))) != signatures(kept)))
    rows[absent] = len(new) + np.arange(len(absent))
    return joined([new, kept.take(absent)]), rows
