"""The estimator for one graph with some nodes labelled."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.calibrate.folds import Folds, fit_folds, renumbered, split
from graphken.core.cells import positions
from graphken.core.encoded import EncodedGraph
from graphken.core.graph import Graph
from graphken.core.method import Method, State, prepared_by
from graphken.errors import InputError
from graphken.estimators.classifier import Classifier, check_classes
from graphken.estimators.edge_scores import score_edges
from graphken.features.nodes.account import account
from graphken.features.nodes.encoding import Encoding, encode
from graphken.features.nodes.relations import relation_subsets
from graphken.io.labels import from_outside
from graphken.io.objects import is_networkx
from graphken.io.one_graph.reading import read_graph
from graphken.methods.nodes import METHODS
from graphken.results.explain.of_nodes import NodeDescriber
from graphken.results.result import Result
from graphken.runtime import cluster, threads, workspace


class NodeClassifier(Classifier):
    """Give each node a known class or `unknown`, at a chosen error rate.

    `false_flags` (0.05 unless `fdr` is given) bounds the share of known nodes that are flagged; `fdr` bounds
    the share of flags that are wrong. `method` is a name or an object that follows `graphken.Method`, and
    `method_options` changes its settings. With `score_edges`, the result also ranks the edges.

    `text_encoder` names a sentence-transformers model for text columns, which `tune_text` steps first train on the
    edges. Arrays beyond the `memory` budget go to files under `work`. With `distributed`, the processes that torchrun
    started share the work, and each must make the same calls.
    """

    job, methods, not_saved = "nodes", METHODS, ("threads", "memory", "work", "distributed")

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
        self.memory = memory
        self.work = work
        self.distributed = distributed

    @staticmethod
    def as_data(data: Any, labels: Any = None) -> Graph:
        if isinstance(data, Graph):
            return data if labels is None else replace(data, labels=from_outside(labels, data.keys))
        names_attribute = (
            isinstance(labels, str) and is_networkx(data) and any(labels in own for own in data.nodes.values())
        )
        return read_graph(data, label=labels) if names_attribute else read_graph(data, labels=labels)

    def fit(self, data: Any, labels: Any = None) -> Self:
        """Fit on a `Graph`, a PyG `Data` or a NetworkX graph. The answer for its nodes is left in `result_`."""
        method, graph = self._checked_method(), self.as_data(data, labels)
        check_classes(graph.labels, graph.noun)
        rng = np.random.default_rng(self.seed)
        folds = split(graph.labels, rng)
        with self._working():
            encoded, encoding = self._encoded(graph, method, None)
            prepared = method.prepare(encoded)
            state = {
                "classes": graph.labels.classes,
                "labelled_ids": graph.keys.take(folds.rows).to_pylist(),
                "folds": asdict(folds),
                "encoding": encoding,
                "learned": getattr(prepared, "learned", None),
                "fits": fit_folds(method, prepared, folds, rng),
            }
            self.method_, self.state_, self.classes_ = method, state, graph.labels.classes
            self.result_ = self._answer(graph, encoded, prepared, folds, state["fits"])
        return self

    def _predict(self, state: State, data: Any) -> Result:
        """Score the same graph, or one that has grown. The nodes labelled at fitting calibrate again on it."""
        graph = self.as_data(data)
        rows = positions(pa.array(state["labelled_ids"], pa.large_string()), graph.keys)
        if (rows < 0).any():
            raise InputError(
                f"The graph lacks {(rows < 0).sum():,} of the nodes that the model was fitted on, such as "
                f"{state['labelled_ids'][rows.argmin()]!r}. They set the error rate: include them, or fit again."
            )
        with self._working():
            encoded, _ = self._encoded(graph, self.method_, state["encoding"])
            prepared = prepared_by(self.method_, encoded, state["learned"])
            return self._answer(
                graph,
                encoded,
                prepared,
                *renumbered(Folds.from_state(state["folds"], len(self.classes_)), state["fits"], rows),
            )

    @contextmanager
    def _working(self) -> Iterator[None]:
        with workspace.opened(self.memory, self.work), cluster.joined(self.distributed), super()._working():
            yield

    def _encoded(self, graph: Graph, method: Any, encoding: Encoding | None) -> tuple[EncodedGraph, Encoding]:
        if graph.typed and (self.score_edges or not getattr(method, "takes_types", False)):
            raise InputError("A typed graph takes the methods auto, scr and scr-m, and its edges cannot be scored.")
        workspace.require(_bytes_needed(graph, method))
        if not self.text_encoder:
            if self.tune_text:
                raise InputError("--tune-text needs a --text-encoder to tune.")
            return encode(graph, encoding)
        from graphken.nn.networks.sentences import SentenceEncoder

        with threads.limited(self.threads):  # Torch has only now been imported.
            encoded, encoding = encode(graph, encoding, SentenceEncoder(self.text_encoder, self.tune_text, self.seed))
        if not any("text" in own["columns"].values() for own in encoding["types"].values()):
            raise InputError("No column was read as text, so --text-encoder has nothing to do. Name one with --text.")
        return encoded, encoding

    def _answer(self, graph: Graph, encoded: EncodedGraph, prepared: Any, folds: Folds, fits: list[State]) -> Result:
        degrees = np.diff(encoded.undirected.indptr[: len(graph) + 1])
        table, facts = self._classified(graph.nodes.ids, graph.labels.given, prepared, folds, fits, degrees)
        notes = [*graph.notes, *graph.labels.notes, *facts.pop("notes")]
        read = account(graph, encoded, self.state_["encoding"])
        summary, suggested = facts | {"item": graph.noun, **read, "notes": notes}, graph.labels.suggested.copy()
        suggested[folds.rows] = folds.suggested
        describer = NodeDescriber(
            graph.nodes, next(iter(self.state_["encoding"]["types"].values())), encoded.undirected
        )
        edges = self._edge_table(graph, prepared, fits, table["id"]) if self.score_edges else None
        return Result.explained(
            table, summary, self._subject(table, prepared, fits, describer, len(graph)), suggested, edges
        )

    def _edge_table(self, graph: Graph, prepared: Any, fits: list[State], ids: pd.Series) -> pd.DataFrame:
        sources, targets = graph.edges.sources, graph.edges.targets
        scores = score_edges(self.method_, prepared, fits, len(graph), sources, targets)
        table = pd.DataFrame({"source": ids.array[sources], "target": ids.array[targets], "score": scores})
        return table.sort_values("score", ascending=False, kind="stable")


def _bytes_needed(graph: Graph, method: Any) -> int:
    """About the most that a run's large arrays hold at once: the edges while they are sorted, or all that follows."""
    subsets = len(relation_subsets(graph)) if graph.typed else 1
    entries = 2 * sum(len(relation.sources) for relation in graph.relations)
    widths = [
        (len(nodes), nodes.columns.shape[1] + (nodes.matrix.shape[1] if isinstance(nodes.matrix, np.ndarray) else 0))
        for nodes in graph.node_sets.values()
    ]
    own = method.bytes_per_node(sum(width for _, width in widths), subsets) if hasattr(method, "bytes_per_node") else 0
    stored = 4 * entries * subsets + sum(4 * count * width for count, width in widths) + graph.node_count * own
    return max(12 * entries, stored)
