"""The estimator for one graph with some nodes labelled."""

import inspect
from collections.abc import Mapping
from dataclasses import asdict, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken import model_file, progress, threads
from graphken.data.account import account
from graphken.data.cells import positions
from graphken.data.encoded import EncodedGraph
from graphken.data.encoding import encode
from graphken.data.graph import Graph
from graphken.data.labels import from_outside
from graphken.data.reading import read_graph
from graphken.decide.edges import score_edges
from graphken.decide.flags import Promise, decide
from graphken.decide.folds import Folds, fit_folds, renumbered, score_items, split
from graphken.errors import InputError
from graphken.method import Method, State
from graphken.nodes import METHODS
from graphken.output import write_files
from graphken.result import Result, table_of
from graphken.settings import configured, settings_of
from graphken.version import __version__

MAX_CLASSES = 1000


class NodeClassifier:
    """Give each node a known class or `unknown`, at a chosen error rate.

    `false_flags` (0.05 unless `fdr` is given) bounds the share of known nodes that are flagged; `fdr` bounds
    the share of flags that are wrong. `method` is a name or an object that follows `graphken.Method`, and
    `method_options` changes its settings. With `score_edges`, the result also ranks the edges.
    """

    classes_: list[Any]
    method_: Method
    result_: Result
    state_: State

    def __init__(
        self,
        method: str | Method = "auto",
        *,
        false_flags: float | None = None,
        fdr: float | None = None,
        method_options: Mapping[str, Any] | None = None,
        score_edges: bool = False,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.false_flags = false_flags
        self.fdr = fdr
        self.method_options = method_options
        self.score_edges = score_edges
        self.seed = seed
        self.device = device
        self.threads = threads

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **changes: Any) -> Self:
        vars(self).update(type(self)(**self.get_params() | changes).get_params())
        return self

    def fit(self, graph: Any, labels: Any = None) -> Self:
        """Fit on a `Graph`, a PyG `Data` or a NetworkX graph. The answer for its nodes is left in `result_`."""
        Promise.of(self.false_flags, self.fdr)
        if self.device != "cpu":
            raise InputError(f"The device {self.device!r} is not available: graphken runs on the CPU only.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"--seed must be a whole number from 0, not {self.seed!r}.")
        graph = as_graph(graph, labels)
        _check_classes(graph)
        method = configured(self.method, self.method_options, METHODS)
        rng = np.random.default_rng(self.seed)
        folds = split(graph.labels, rng)
        with threads.limited(self.threads), progress.shown():
            encoded, encoding = encode(graph)
            prepared = method.prepare(encoded)
            state = {
                "classes": graph.labels.classes,
                "labelled_ids": graph.nodes.keys.take(folds.rows).to_pylist(),
                "folds": asdict(folds),
                "encoding": encoding,
                "learned": getattr(prepared, "learned", None),
                "fits": fit_folds(method, prepared, folds, rng),
            }
            self.method_, self.state_, self.classes_ = method, state, graph.labels.classes
            self.result_ = self._answer(graph, encoded, prepared, folds, state["fits"])
        return self

    def fit_predict(self, graph: Any, labels: Any = None) -> Result:
        return self.fit(graph, labels).result_

    def predict(self, graph: Any) -> Result:
        """Score the same graph, or one that has grown. The nodes labelled at fitting calibrate again on it."""
        state, graph = self._fitted(), as_graph(graph)
        rows = positions(pa.array(state["labelled_ids"], pa.large_string()), graph.nodes.keys)
        if (rows < 0).any():
            raise InputError(
                f"The graph lacks {(rows < 0).sum():,} of the nodes that the model was fitted on, such as "
                f"{state['labelled_ids'][rows.argmin()]!r}. They set the error rate: include them, or fit again."
            )
        with threads.limited(self.threads), progress.shown():
            encoded, _ = encode(graph, state["encoding"])
            prepared = self.method_.prepare(encoded, *([] if state["learned"] is None else [state["learned"]]))
            return self._answer(graph, encoded, prepared, *renumbered(Folds(**state["folds"]), state["fits"], rows))

    def save(self, path: str | PathLike[str]) -> None:
        write_files(Path(path).parent, {Path(path).name: self.to_bytes()})

    def to_bytes(self) -> bytes:
        """The contents of the model file."""
        state, named = self._fitted(), isinstance(self.method, str)
        own = {"method": self.method if named else None, "method_options": settings_of(self.method_) if named else None}
        return model_file.to_bytes({"job": "nodes", "parameters": self.get_params() | own | {"threads": None}, **state})

    def _fitted(self) -> State:
        if not hasattr(self, "state_"):
            raise InputError("This model is not fitted yet. Call fit or fit_predict first.")
        return self.state_

    def _answer(self, graph: Graph, encoded: EncodedGraph, prepared: Any, folds: Folds, fits: list[State]) -> Result:
        classes, given = self.classes_, graph.labels.given
        unlabelled = graph.labels.codes < 0
        restored = unlabelled[folds.rows]
        given[folds.rows[restored]] = np.array(classes, object)[folds.classes[restored]]
        unlabelled[folds.rows] = False
        scored = score_items(self.method_, prepared, fits, folds, len(graph))
        promise, degrees = Promise.of(self.false_flags, self.fdr), np.diff(encoded.undirected.indptr)
        decision = decide(scored, folds, np.flatnonzero(unlabelled), promise, classes, degrees)
        summary = {
            "graphken": __version__,
            "job": "nodes",
            "items": len(graph),
            "labelled": int((~unlabelled).sum()),
            "unlabelled": int(unlabelled.sum()),
            "classes": dict(zip(map(str, classes), np.bincount(folds.classes).tolist(), strict=True)),
            **decision.facts,
            "method": self.method if isinstance(self.method, str) else type(self.method).__name__,
            "settings": settings_of(self.method_),
            "chosen": [fit["chosen"] for fit in fits if "chosen" in fit],
            "edge_scores": bool(self.score_edges),
            "seed": int(self.seed),
            **account(graph, encoded, self.state_["encoding"]),
            "notes": [*graph.notes, *graph.labels.notes, *decision.notes],
        }
        table = table_of(graph.nodes.ids, given, classes, scored, decision)
        return Result(
            table, summary, self._edge_table(graph, prepared, fits, table["id"]) if self.score_edges else None
        )

    def _edge_table(self, graph: Graph, prepared: Any, fits: list[State], ids: pd.Series) -> pd.DataFrame:
        sources, targets = graph.edges.sources, graph.edges.targets
        scores = score_edges(self.method_, prepared, fits, len(graph), sources, targets)
        table = pd.DataFrame({"source": ids.array[sources], "target": ids.array[targets], "score": scores})
        return table.sort_values("score", ascending=False, kind="stable")


def load(path: str | PathLike[str], method: Method | None = None) -> NodeClassifier:
    """Open a saved model. One fitted with a method object of your own needs that `method` again."""
    state = model_file.read(path)
    try:
        model = NodeClassifier(**state.pop("parameters"))
        model.state_, model.classes_ = state, state["classes"]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model file.") from error
    if model.method is None:
        if method is None:
            raise InputError(f"{path} was fitted with a method object. Pass it again: load(path, method=...).")
        model.method = method
    model.method_ = configured(model.method, model.method_options, METHODS)
    return model


def as_graph(graph: Any, labels: Any = None) -> Graph:
    if not isinstance(graph, Graph):
        return read_graph(graph, label=labels) if _names_attribute(graph, labels) else read_graph(graph, labels=labels)
    return graph if labels is None else replace(graph, labels=from_outside(labels, graph.nodes.keys))


def _names_attribute(graph: Any, labels: Any) -> bool:
    return (
        isinstance(labels, str) and hasattr(graph, "adj") and any(labels in values for values in graph.nodes.values())
    )


def _check_classes(graph: Graph) -> None:
    classes = graph.labels.classes
    if not classes:
        raise InputError(
            "No node has a label. Fill in a column 'label', name another with --label, or pass a file with --labels."
        )
    if len(classes) == 1:
        raise InputError(f"Every label is {classes[0]!r}: a single class. Label some nodes of a second class.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"There are {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. Is --label the right column?"
        )
