"""The estimator for many graphs or molecules, some of them labelled."""

from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.calibrate.driver import CrossFit, cross_fit
from graphken.calibrate.folds import Folds, split
from graphken.core.cells import positions
from graphken.core.graph_set import GraphSet
from graphken.core.labels import Labels
from graphken.core.method import BaseMethod, Fit, Learned
from graphken.core.packed import PackedGraphs, joined, like
from graphken.core.size_plan import plan_for
from graphken.estimators.carried_labels import CarriedLabels
from graphken.estimators.classifier import Classifier, ClassifierState, Items
from graphken.features.graphs.subtrees import signatures
from graphken.io.many_graphs.reading import as_graph_set
from graphken.methods.graphs import METHODS
from graphken.persistence.codec import StateError
from graphken.results.explain.of_graphs import GraphDescriber
from graphken.results.result import Result
from graphken.results.tables import as_ids, with_unreadable

POOL_KEPT = 10_000  # unlabelled graphs that a model keeps, if its method learns from them


@dataclass(frozen=True, eq=False)
class GraphState(ClassifierState, Generic[Learned, Fit]):
    """A method that learns from the pool is fitted again in `predict`, and has no `learned` or `fits` here."""

    folds: Folds
    graphs: PackedGraphs  # the labelled ones, in the order of `folds.rows`, and then any of the pool
    ids: list[str]
    salts_kept: bool | None
    learned: Learned | None
    fits: list[Fit]

    def __post_init__(self) -> None:
        if len(self.classes) != self.folds.class_count or self.folds.classes.max() != len(self.classes) - 1:
            raise StateError("the labels do not fit the classes")
        if not len(self.folds.rows) <= len(self.ids) == len(self.graphs):
            raise StateError("the ids do not fit the graphs")


class Run(NamedTuple):
    """Graphs that are ready to be scored: a set's readable ones, and then those of the model's that it lacks."""

    packed: PackedGraphs
    added_ids: list[str]  # of the latter
    labels: Labels
    classes: list[Any]  # those that the fits know
    prepared: Any
    fitted: CrossFit[Any]


class GraphClassifier(Classifier[GraphState[Any, Any]]):
    """Give each graph or molecule a known class or `unknown`, at a chosen error rate.

    Parameters
    ----------
    method : str or Method
        "auto", "secl", "gin", "gcn" or "sage", or an object of your own.
    false_flags : float, optional
        The share of known graphs that may be flagged. It is 0.05 unless `fdr` is given.
    fdr : float, optional
        Instead, the share of the flags that may be wrong.
    base_rates : mapping, optional
        Some classes' shares of the known graphs, such as `{"toxic": 0.03}`. The probabilities are rescaled to them.
    method_options : mapping, optional
        Changes to the method's settings.
    seed : int
        The same seed gives the same result.
    device : str
        Where networks run: "cpu", "cuda", "cuda:N" or "mps".
    threads : int, optional
        The most threads to use.

    Attributes
    ----------
    classes_ : list
        The known classes.
    result_ : Result
        The answer for the graphs that were fitted on.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> graphs = [make(size) for size in range(8, 20) for make in (nx.cycle_graph, nx.star_graph)]
    >>> labels = ["ring", "star", None, None] * 6
    >>> gk.GraphClassifier().fit_predict(graphs, labels).table["prediction"][2:4].tolist()
    ['ring', 'star']
    """

    job = "graphs"
    methods = METHODS

    @staticmethod
    def as_data(data: Any, labels: Any = None) -> GraphSet:
        """Whatever `fit` takes, as a `GraphSet`."""
        return as_graph_set(data, labels)

    def fit(self, data: Any, labels: Any = None) -> Self:
        """Fit on a set of graphs. The answer for them is left in `result_`.

        Parameters
        ----------
        data : GraphSet, or anything that `read_graphs` takes
            The labelled and the unlabelled graphs together.
        labels : path, DataFrame, mapping or array, optional
            Labels that replace those in the data.
        """
        method = self._checked_method()
        graphs = self.as_data(data, labels)
        packed = graphs.readable_graphs()
        readable_labels = graphs.labels.of(graphs.readable)
        self._check_classes(readable_labels, graphs.noun, method, former=[])
        with self._context().entered():
            prepared, fitted = self._cross_fitted(method, packed, readable_labels)
            kept = fitted.folds.rows
            if method.learns_from_pool:
                pool = np.random.default_rng(self.seed).permutation(np.flatnonzero(readable_labels.codes < 0))
                kept = np.append(kept, pool[:POOL_KEPT])
            state = GraphState(
                classes=readable_labels.classes,
                folds=fitted.folds,
                graphs=packed.take(kept),
                ids=graphs.keys.take(graphs.readable[kept]).to_pylist(),
                salts_kept=graphs.salts_kept,
                learned=None if method.learns_from_pool else method.learned_in(prepared),
                fits=[] if method.learns_from_pool else fitted.fits,
            )
            self._keep(method, state)
            run = Run(packed, [], readable_labels, state.classes, prepared, fitted)
            self.result_ = self._answer(graphs, run, notes=[])
        return self

    def predict(self, data: Any) -> Result:
        """Score new graphs. The graphs labelled at fitting calibrate again beside them.

        A method that learns from the unlabelled graphs is fitted again, with the new ones among them: it had seen
        the calibration graphs, and the promise needs both to be treated alike. It then also learns from any labels
        that the data adds or changes.

        Parameters
        ----------
        data : GraphSet, or anything that `read_graphs` takes
            Graphs with the features that the fitted ones had.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphken as gk
        >>> graphs = [make(size) for size in range(8, 20, 2) for make in (nx.cycle_graph, nx.star_graph)]
        >>> model = gk.GraphClassifier().fit(graphs, ["ring", "star"] * 6)
        >>> model.predict([nx.star_graph(11)]).table["prediction"].tolist()
        ['star']
        """
        state = self._fitted_state()
        graphs = self.as_data(data)
        graphs.check_salts(state.salts_kept)
        with self._context().entered():
            packed, kept_rows = _with_kept(graphs, state.graphs.checked, state.ids)
            added = np.flatnonzero(kept_rows >= len(graphs.readable))
            added_ids = [f"fitted {state.ids[place]}" for place in added]
            label_rows = kept_rows[: len(state.folds.rows)]
            stored = Labels(state.classes, state.folds.classes, state.folds.suggested)
            carried = CarriedLabels.of(stored, label_rows, _padded(graphs.labels.of(graphs.readable), len(packed)))
            if self.method_.learns_from_pool:
                self._check_classes(carried.labels, graphs.noun, self.method_, former=state.classes)
                prepared, fitted = self._cross_fitted(self.method_, packed, carried.labels)
                run = Run(packed, added_ids, carried.labels, carried.labels.classes, prepared, fitted)
                return self._answer(graphs, run, carried.notes_after_fitting_again())
            prepared = self.method_.prepare(packed, state.learned)
            fitted = CrossFit(state.folds, state.fits).moved_to(label_rows, self.method_)
            run = Run(packed, added_ids, carried.labels, state.classes, prepared, fitted)
            return self._answer(graphs, run, carried.notes_with_the_old_fits())

    def _state_type(self, method: Any) -> Any:
        return GraphState[method.learned_type, method.fit_type]

    def _cross_fitted(
        self, method: BaseMethod[Any, Any], packed: PackedGraphs, labels: Labels
    ) -> tuple[Any, CrossFit[Any]]:
        prepared = method.prepare(packed)
        rng = np.random.default_rng(self.seed)
        cases = signatures(packed.take(np.flatnonzero(labels.codes >= 0)))
        folds = split(labels, rng, cases, plan_for(len(packed), len(packed)).labels_for_one_fold)
        return prepared, cross_fit(method, prepared, folds, rng)

    def _answer(self, graphs: GraphSet, run: Run, notes: list[str]) -> Result:
        packed, added_ids, labels, classes, prepared, fitted = run
        readable = graphs.readable
        ids = as_ids(graphs.ids)[readable].reset_index(drop=True)
        if added_ids:
            ids = pd.Series([*ids.tolist(), *added_ids], dtype=object)
        items = Items(
            noun=graphs.noun,
            ids=ids,
            given=labels.given,
            classes=classes,
            degrees=np.zeros(len(packed)),
            listed=len(readable),
            describer=GraphDescriber.of(graphs, (packed,)),
        )
        table, facts, subject = self._classified(items, prepared, fitted)

        table = with_unreadable(table[: len(readable)], graphs)
        for column in ("prediction", "given"):  # An unreadable molecule keeps its label.
            table[column] = table[column].where(table["problem"].isna(), graphs.labels.given)
        facts = replace(facts, items=len(graphs), notes=graphs.notes() + notes + facts.notes, **graphs.account())

        suggested = graphs.labels.suggested.copy()
        suggested[readable] = labels.suggested[: len(readable)]
        return Result._explained(table, facts, subject, suggested)


def _padded(labels: Labels, count: int) -> Labels:
    """With unlabelled items added at the end."""
    padding = (0, count - len(labels.codes))
    codes = np.pad(labels.codes, padding, constant_values=-1)
    return replace(labels, codes=codes, suggested=np.pad(labels.suggested, padding))


def _with_kept(graphs: GraphSet, kept: PackedGraphs, ids: list[str]) -> tuple[PackedGraphs, np.ndarray]:
    """The new graphs, then the kept ones that are not among them; and where each kept one now stands."""
    new = like(graphs.readable_graphs(), kept.names)
    rows = positions(pa.array(ids, pa.large_string()), graphs.keys.take(graphs.readable))
    same_graph = signatures(new.take(rows.clip(min=0))) == signatures(kept)
    absent = np.flatnonzero((rows < 0) | ~same_graph)
    rows[absent] = len(new) + np.arange(len(absent))
    return joined([new, kept.take(absent)]), rows
