"""Classify what you know. Flag what you don't. At an error rate you choose."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphken.version import __version__ as __version__

if TYPE_CHECKING:
    from graphken import nn as nn
    from graphken.core.encoded import EncodedGraph as EncodedGraph
    from graphken.core.graph import Graph as Graph
    from graphken.core.graph_set import GraphSet as GraphSet
    from graphken.core.method import Method as Method
    from graphken.core.method import Output as Output
    from graphken.core.method import TrainingLabels as TrainingLabels
    from graphken.core.packed import PackedGraphs as PackedGraphs
    from graphken.errors import InputError as InputError
    from graphken.estimators.evaluation import evaluate as evaluate
    from graphken.estimators.graph_classifier import GraphClassifier as GraphClassifier
    from graphken.estimators.guard import Guard as Guard
    from graphken.estimators.loading import load as load
    from graphken.estimators.node_classifier import NodeClassifier as NodeClassifier
    from graphken.io.many_graphs.reading import read_graphs as read_graphs
    from graphken.io.one_graph.reading import read_graph as read_graph
    from graphken.methods.graphs.secl.trees import coding_trees as coding_trees
    from graphken.results.result import Result as Result

# Names load on first use, so that `import graphken` and `--help` wait for no library.
_HOMES = {
    "EncodedGraph": "core.encoded",
    "Graph": "core.graph",
    "GraphClassifier": "estimators.graph_classifier",
    "GraphSet": "core.graph_set",
    "Guard": "estimators.guard",
    "PackedGraphs": "core.packed",
    "coding_trees": "methods.graphs.secl.trees",
    "read_graphs": "io.many_graphs.reading",
    "InputError": "errors",
    "Method": "core.method",
    "NodeClassifier": "estimators.node_classifier",
    "Output": "core.method",
    "Result": "results.result",
    "TrainingLabels": "core.method",
    "evaluate": "estimators.evaluation",
    "load": "estimators.loading",
    "read_graph": "io.one_graph.reading",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module("graphken.nn")
    if name not in _HOMES:
        raise AttributeError(f"module 'graphken' has no attribute {name!r}")
    return getattr(import_module(f"graphken.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, "nn"]
