"""The estimator for one graph with some nodes labelled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Generic, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.calibrate.driver import CrossFit, cross_fit
from graphken.calibrate.folds import split
from graphken.core.cells import positions
from graphken.core.encoded import EncodedGraph
from graphken.core.graph import Graph
from graphken.core.method import BaseMethod, Fit, Learned, Method
from graphken.core.size_plan import SizePlan
from graphken.errors import InputError
from graphken.estimators.classifier import Classifier, ClassifierState, Items, check_classes
from graphken.estimators.edge_scores import score_edges
from graphken.features.nodes.blocks import TextEncoder
from graphken.features.nodes.encoding import Encoding
from graphken.features.nodes.relations import relation_subsets
from graphken.io.labels import from_outside
from graphken.io.objects import is_networkx
from graphken.io.one_graph.reading import read_graph
from graphken.methods.nodes import METHODS
from graphken.persistence.codec import StateError
from graphken.results.explain.of_nodes import NodeDescriber
from graphken.results.reading_facts import column_facts, edge_facts
from graphken.results.result import Result
from graphken.runtime import threads, workspace
from graphken.runtime.context import RunContext

# Bytes, for the check on disk space.
PER_ENTRY_WHILE_SORTING = 12  # of the adjacency: a 64-bit key and a 32-bit column
PER_NUMBER = 4


@dataclass(frozen=True, eq=False)
class NodeState(ClassifierState, Generic[Learned, Fit]):
    labelled_ids: list[str]  # These follow `folds.rows`, and find the labels in a graph that has grown.
    encoding: Encoding
    learned: Learned
    fits: list[Fit]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.labelled_ids) != len(self.folds.rows) or len(self.fits) != self.folds.count:
            raise StateError("the ids or the fits do not follow the folds")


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
        check_classes(graph.labels, graph.noun)
        if self.tune_text and not self.text_encoder:
            raise InputError("--tune-text needs a --text-encoder to tune.")
        with self._context().entered():
            self._check_can_run(graph, method)
            text_encoder = self._text_encoder()
            with threads.limited(self.threads):  # A text encoder has only now imported torch.
                encoding, encoded = Encoding.fit_transform(graph, text_encoder, plan)
            if text_encoder and not any("text" in nodes.columns.values() for nodes in encoding.node_sets.values()):
                raise InputError(
                    "No column was read as text, so --text-encoder has nothing to do. Name one with --text."
                )
            prepared = method.prepare(encoded)
            rng = np.random.default_rng(self.seed)
            folds = split(graph.labels, rng, labels_for_one_fold=encoding.plan.labels_for_one_fold)
            fitted = cross_fit(method, prepared, folds, rng)
            state = NodeState(
                classes=graph.labels.classes,
                folds=folds,
                labelled_ids=graph.keys.take(folds.rows).to_pylist(),
                encoding=encoding,
                learned=method.learned_in(prepared),
                fits=fitted.fits,
            )
            self._keep(method, state)
            self.result_ = self._answer(graph, encoded, prepared, fitted)
        return self

    def predict(self, data: Any) -> Result:
        """Score the graph that was fitted on, or one that has grown from it.

        Parameters
        ----------
        data : Graph, PyG Data or NetworkX graph
            It must still hold the labelled nodes, which calibrate again on it.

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
        rows = positions(pa.array(state.labelled_ids, pa.large_string()), graph.keys)
        if (rows < 0).any():
            raise InputError(
                f"The graph lacks {(rows < 0).sum():,} of the nodes that the model was fitted on, such as "
                f"{state.labelled_ids[rows.argmin()]!r}. They set the error rate: include them, or fit again."
            )
        with self._context().entered():
            self._check_can_run(graph, self.method_)
            text_encoder = self._text_encoder()
            with threads.limited(self.threads):
                encoded = state.encoding.transform(graph, text_encoder)
            prepared = self.method_.prepare(encoded, state.learned)
            fitted = CrossFit(state.folds, state.fits).moved_to(rows, self.method_)
            return self._answer(graph, encoded, prepared, fitted)

    def _state_type(self, method: Any) -> Any:
        return NodeState[method.learned_type, method.fit_type]

    def _context(self) -> RunContext:
        return RunContext(self.threads, self.device, self.memory, self.work, self.distributed)

    def _size_plan(self) -> SizePlan | None:
        if isinstance(self.size_plan, SizePlan | None):
            return self.size_plan
        return SizePlan.named(self.size_plan)

    def _text_encoder(self) -> TextEncoder | None:
        if not self.text_encoder:
            return None
        from graphken.nn.networks.sentences import SentenceEncoder

        return SentenceEncoder(self.text_encoder, self.tune_text, self.seed)

    def _check_can_run(self, graph: Graph, method: BaseMethod[Any, Any]) -> None:
        if graph.typed and (self.score_edges or not method.takes_types):
            raise InputError("A typed graph takes the methods auto, scr and scr-m, and its edges cannot be scored.")
        workspace.require(_bytes_needed(graph, method))

    def _answer(self, graph: Graph, encoded: EncodedGraph, prepared: Any, fitted: CrossFit[Any]) -> Result:
        encoding = self.state_.encoding
        items = Items(
            noun=graph.noun,
            ids=graph.nodes.ids,
            given=graph.labels.given,
            degrees=np.diff(encoded.undirected.indptr[: len(graph) + 1]),
            listed=len(graph),
            describer=NodeDescriber.of(graph, encoding, encoded.undirected),
        )
        table, facts, subject = self._classified(items, prepared, fitted)
        facts = replace(
            facts,
            columns=column_facts(graph, encoding),
            features={name: block.shape[1] for name, block in encoded.blocks.items()},
            edges=edge_facts(graph, encoded),
            size_plan=encoded.plan,
            notes=[*graph.notes, *graph.labels.notes, *facts.notes],
        )
        suggested = graph.labels.suggested.copy()
        suggested[fitted.folds.rows] = fitted.folds.suggested
        edges = self._edge_table(graph, prepared, fitted, table["id"]) if self.score_edges else None
        return Result._explained(table, facts, subject, suggested, edges)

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
