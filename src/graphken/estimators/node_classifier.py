"""The estimator for one graph with some nodes labelled."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from graphken.calibrate.driver import CrossFit, cross_fit
from graphken.calibrate.folds import split
from graphken.core.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.core.graph import Graph
from graphken.core.method import BaseMethod, Method
from graphken.core.size_plan import SizePlan
from graphken.errors import InputError
from graphken.estimators.carried_labels import CarriedLabels
from graphken.estimators.classifier import Classifier, Items
from graphken.estimators.edge_scores import score_edges
from graphken.estimators.node_state import NodeState, Trained
from graphken.estimators.schema import Schema
from graphken.features.nodes.blocks import TextEncoder
from graphken.features.nodes.encoding import Encoding
from graphken.features.nodes.relations import relation_subsets
from graphken.io.labels import from_outside
from graphken.io.objects import is_networkx
from graphken.io.one_graph.reading import read_graph
from graphken.methods.nodes import METHODS
from graphken.results.explain.of_nodes import NodeDescriber
from graphken.results.explain.of_rows import RowDescriber
from graphken.results.reading_facts import column_facts, edge_facts
from graphken.results.result import Result
from graphken.runtime import threads, workspace
from graphken.runtime.context import RunContext

# Bytes, for the check on disk space.
PER_ENTRY_WHILE_SORTING = 12  # of the adjacency: a 64-bit key and a 32-bit column
PER_NUMBER = 4

NOTHING_TO_GO_ON = "There is no edge and no usable column, so the predicted classes are guesses."
FITTED_AGAIN = "The model keeps its labels and nothing learned, so it was fitted again on this graph."


class Run(NamedTuple):
    """One graph, ready to be scored."""

    encoding: Encoding
    encoded: EncodedGraph
    prepared: Any
    fitted: CrossFit[Any]
    classes: list[Any]


class NodeClassifier(Classifier[NodeState[Any, Any]]):
    """Give each node of a graph a known class or `unknown`, at a chosen error rate.

    Parameters
    ----------
    method : str or Method
        "auto", "oodgat", "supergat", "scr", "scr-m", "mlp", "gcn", "sage", "gat" or "gatv2", or an object of your own.
    false_flags : float, optional
        The share of known nodes that may be flagged. It is 0.05 unless `fdr` is given.
    fdr : float, optional
        Instead, the share of the flags that may be wrong.
    base_rates : mapping, optional
        Some classes' shares of the known nodes, such as `{"fraud": 0.03}`. The probabilities are rescaled to them.
    method_options : mapping, optional
        Changes to the method's settings.
    score_edges : bool
        Whether the result also ranks the edges, the least plausible first.
    text_encoder : str, optional
        A sentence-transformers model for text columns, in the place of TF-IDF.
    tune_text : int
        The steps for which that model is first trained on the edges.
    size_plan : str or SizePlan, optional
        How much work to do for each node: "small", "medium", "large" or "huge". By default the graph's size decides.
    memory : str or int, optional
        The budget for large arrays, "2G" by default. Arrays beyond it go to disk.
    work : path, optional
        The folder for those arrays, by default your cache folder.
    distributed : bool
        Whether the processes that torchrun started share the work. Each must make the same calls.
    seed : int
        The same seed gives the same result.
    device : str
        Where networks and propagation run: "cpu", "cuda", "cuda:N" or "mps".
    threads : int, optional
        The most threads to use.

    Attributes
    ----------
    classes_ : list
        The known classes.
    result_ : Result
        The answer for the graph that was fitted on.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> labels = {0: "left", 1: "left", 10: "right", 11: "right"}
    >>> result = gk.NodeClassifier(false_flags=0.05).fit_predict(nx.barbell_graph(6, 0), labels)
    >>> result.table["prediction"][[2, 9]].tolist()
    ['left', 'right']
    """

    job = "nodes"
    methods = METHODS
    not_saved = (*Classifier.not_saved, "size_plan", "memory", "work", "distributed")  # The state holds the plan.
    read_by_predict = (*Classifier.read_by_predict, "score_edges")

    def __init__(
        self,
        method: str | Method = "auto",
        *,
        false_flags: float | None = None,
        fdr: float | None = None,
        base_rates: Mapping[Any, float] | None = None,
        method_options: Mapping[str, Any] | None = None,
        score_edges: bool = False,
        text_encoder: str | None = None,
        tune_text: int = 0,
        size_plan: str | SizePlan | None = None,
        memory: str | int | None = None,
        work: str | PathLike[str] | None = None,
        distributed: bool = False,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        super().__init__(
            method,
            false_flags=false_flags,
            fdr=fdr,
            base_rates=base_rates,
            method_options=method_options,
            seed=seed,
            device=device,
            threads=threads,
        )
        self.score_edges = score_edges
        self.text_encoder = text_encoder
        self.tune_text = tune_text
        self.size_plan = size_plan
        self.memory = memory
        self.work = work
        self.distributed = distributed

    @staticmethod
    def as_data(data: Any, labels: Any = None) -> Graph:
        """Whatever `fit` takes, as a `Graph`."""
        if isinstance(data, Graph):
            return data if labels is None else replace(data, labels=from_outside(labels, data.keys))
        if isinstance(labels, str) and is_networkx(data) and any(labels in held for held in data.nodes.values()):
            return read_graph(data, label=labels)
        return read_graph(data, labels=labels)

    def fit(self, data: Any, labels: Any = None) -> Self:
        """Fit on one graph. The answer for its nodes is left in `result_`.

        Parameters
        ----------
        data : Graph, PyG Data or NetworkX graph
            Use `read_graph` for tables.
        labels : path, DataFrame, mapping or array, optional
            Labels that replace those in the data. For a NetworkX graph it may also name a node attribute.
        """
        method = self._checked_method()
        plan = self._size_plan()
        graph = self.as_data(data, labels)
        self._check_classes(graph.labels, graph.noun, method, former=[])
        if self.tune_text and not self.text_encoder:
            raise InputError("--tune-text needs a --text-encoder to tune.")
        with self._context().entered():
            run = self._fitted_on(graph, method, plan, self.get_params())
            folds = run.fitted.folds
            trained = None
            if not method.learns_from_pool:
                trained = Trained(run.encoding, method.learned_in(run.prepared), folds, run.fitted.fits)
            state = NodeState(
                classes=run.classes,
                labelled_ids=graph.keys.take(folds.rows).to_pylist(),
                codes=folds.classes,
                suggested=folds.suggested,
                schema=Schema.of(graph, run.encoding),
                size_plan=plan,
                trained=trained,
            )
            self._keep(method, state.hiding_the_edges())
            self.result_ = self._answer(graph, run, notes=[])
        return self

    def predict(self, data: Any) -> Result:
        """Score the graph that was fitted on, or a later state of it.

        The default method is fitted again on this graph, so that it finds classes that have arrived since. So is any
        method if the nodes have few features, since what it learned would give away the edges.

        Parameters
        ----------
        data : Graph, PyG Data or NetworkX graph
            It needs the columns that the model used. The model finds its labelled nodes in it by their ids. A model
            that is fitted again also learns from any labels that the data adds or changes.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphken as gk
        >>> graph = nx.barbell_graph(6, 0)
        >>> model = gk.NodeClassifier().fit(graph, {0: "left", 1: "left", 10: "right", 11: "right"})
        >>> graph.add_edges_from([(12, 7), (12, 8), (12, 9)])
        >>> model.predict(graph).table["prediction"][12]
        'right'
        """
        state = self._fitted_state()
        graph = self.as_data(data)
        rows = state.rows_in(graph)
        if (rows < 0).all():
            raise InputError(
                f"The graph has none of the model's labelled nodes, such as {state.labelled_ids[0]!r}. "
                "They set the error rate: include them, or fit again."
            )
        state.schema.check(graph)
        carried = CarriedLabels.of(state.labels, rows, graph.labels)
        graph = replace(graph, labels=carried.labels)
        with self._context().entered():
            if state.trained is None:
                self._check_classes(graph.labels, graph.noun, self.method_, former=state.classes)
                narrowed = state.schema.narrowed(graph)
                run = self._fitted_on(narrowed, self.method_, state.size_plan, self._parameters_at_fitting())
                return self._answer(graph, run, [FITTED_AGAIN, *carried.notes_after_fitting_again()])
            run = self._applied_to(graph, state.trained, rows)
            return self._answer(graph, run, carried.notes_with_the_old_fits())

    def _fitted_on(
        self, graph: Graph, method: BaseMethod[Any, Any], plan: SizePlan | None, parameters: dict[str, Any]
    ) -> Run:
        self._check_can_run(graph, method)
        text_encoder = self._text_encoder(parameters)
        with threads.limited(self.threads):  # A text encoder has only now imported torch.
            encoding, encoded = Encoding.fit_transform(graph, text_encoder, plan)
        if text_encoder and not any("text" in nodes.columns.values() for nodes in encoding.node_sets.values()):
            raise InputError("No column was read as text, so --text-encoder has nothing to do. Name one with --text.")
        prepared = method.prepare(encoded)
        rng = np.random.default_rng(self.seed)
        folds = split(graph.labels, rng, labels_for_one_fold=encoding.plan.labels_for_one_fold)
        return Run(encoding, encoded, prepared, cross_fit(method, prepared, folds, rng), graph.labels.classes)

    def _applied_to(self, graph: Graph, trained: Trained[Any, Any], label_rows: np.ndarray) -> Run:
        self._check_can_run(graph, self.method_)
        fitted = CrossFit(trained.folds, trained.fits).moved_to(label_rows, self.method_)
        text_encoder = self._text_encoder(self.get_params())
        with threads.limited(self.threads):
            encoded = trained.encoding.transform(graph, text_encoder)
        prepared = self.method_.prepare(encoded, trained.learned)
        return Run(trained.encoding, encoded, prepared, fitted, self.classes_)

    def _state_to_save(self) -> NodeState[Any, Any]:
        return self.state_.hiding_the_edges()  # A file of format 1 may have brought them.

    def _state_type(self, method: Any) -> Any:
        return NodeState[method.learned_type, method.fit_type]

    def _context(self) -> RunContext:
        return RunContext(self.threads, self.device, self.memory, self.work, self.distributed)

    def _size_plan(self) -> SizePlan | None:
        if isinstance(self.size_plan, SizePlan | None):
            return self.size_plan
        return SizePlan.named(self.size_plan)

    def _text_encoder(self, parameters: dict[str, Any]) -> TextEncoder | None:
        if not parameters["text_encoder"]:
            return None
        from graphken.nn.networks.sentences import SentenceEncoder

        return SentenceEncoder(parameters["text_encoder"], parameters["tune_text"], self.seed)

    def _check_can_run(self, graph: Graph, method: BaseMethod[Any, Any]) -> None:
        if graph.typed and (self.score_edges or not method.takes_types):
            raise InputError("A typed graph takes the methods auto, scr and scr-m, and its edges cannot be scored.")
        workspace.require(_bytes_needed(graph, method))

    def _answer(self, graph: Graph, run: Run, notes: list[str]) -> Result:
        encoding, encoded, prepared, fitted, classes = run
        describer = NodeDescriber.of(graph, encoding, encoded.undirected)
        items = Items(
            noun=graph.noun,
            ids=graph.nodes.ids,
            given=graph.labels.given,
            classes=classes,
            degrees=np.diff(encoded.undirected.indptr[: len(graph) + 1]),
            listed=len(graph),
            describer=describer if encoded.adjacency.nnz else RowDescriber(describer),
        )
        table, facts, subject = self._classified(items, prepared, fitted)
        if not encoded.adjacency.nnz and set(encoded.blocks) <= {LINKS, ACTIVITY}:
            notes = [*notes, NOTHING_TO_GO_ON]
        facts = replace(
            facts,
            columns=self.state_.schema.with_reasons(column_facts(graph, encoding)),
            features={name: block.shape[1] for name, block in encoded.blocks.items()},
            edges=edge_facts(graph, encoded),
            size_plan=encoded.plan,
            notes=[*graph.notes, *graph.labels.notes, *notes, *facts.notes],
        )
        edges = self._edge_table(graph, prepared, fitted, table["id"]) if self.score_edges else None
        return Result._explained(table, facts, subject, graph.labels.suggested, edges)

    def _edge_table(self, graph: Graph, prepared: Any, fitted: CrossFit[Any], ids: pd.Series) -> pd.DataFrame:
        columns = {
            "source": ids.array[graph.edges.sources],
            "target": ids.array[graph.edges.targets],
            "score": score_edges(self.method_, prepared, fitted.fits, len(graph), graph.edges),
        }
        return pd.DataFrame(columns).sort_values("score", ascending=False, kind="stable")


def _bytes_needed(graph: Graph, method: BaseMethod[Any, Any]) -> int:
    """About the most that a run's large arrays hold at once: the edges while they are sorted, or all that follows."""
    subsets = len(relation_subsets(graph)) if graph.typed else 1
    entries = 2 * sum(len(relation.sources) for relation in graph.relations)
    feature_count = 0
    feature_cells = 0
    for nodes in graph.node_sets.values():
        width = nodes.columns.shape[1]
        if isinstance(nodes.matrix, np.ndarray):
            width += nodes.matrix.shape[1]
        feature_count += width
        feature_cells += len(nodes) * width
    for_method = graph.node_count * method.bytes_per_node(feature_count, subsets)
    after_sorting = PER_NUMBER * (entries * subsets + feature_cells) + for_method
    return max(PER_ENTRY_WHILE_SORTING * entries, after_sorting)
