"""Classify what you know. Flag what you don't. At an error rate you choose."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphken.version import __version__ as __version__

if TYPE_CHECKING:
    from graphken import nn as nn
    from graphken.data.encoded import EncodedGraph as EncodedGraph
    from graphken.data.graph import Graph as Graph
    from graphken.data.graph_set import GraphSet as GraphSet
    from graphken.data.packed import PackedGraphs as PackedGraphs
    from graphken.data.reading import read_graph as read_graph
    from graphken.data.reading_graphs import read_graphs as read_graphs
    from graphken.errors import InputError as InputError
    from graphken.evaluation import evaluate as evaluate
    from graphken.graph_classifier import GraphClassifier as GraphClassifier
    from graphken.graphs.trees import coding_trees as coding_trees
    from graphken.guard import Guard as Guard
    from graphken.loading import load as load
    from graphken.method import Method as Method
    from graphken.method import Output as Output
    from graphken.method import TrainingLabels as TrainingLabels
    from graphken.node_classifier import NodeClassifier as NodeClassifier
    from graphken.result import Result as Result

# Names load on first use, so that `import graphken` and `--help` wait for no library.
_HOMES = {
    "EncodedGraph": "data.encoded",
    "Graph": "data.graph",
    "GraphClassifier": "graph_classifier",
    "GraphSet": "data.graph_set",
    "Guard": "guard",
    "PackedGraphs": "data.packed",
    "coding_trees": "graphs.trees",
    "read_graphs": "data.reading_graphs",
    "InputError": "errors",
    "Method": "method",
    "NodeClassifier": "node_classifier",
    "Output": "method",
    "Result": "result",
    "TrainingLabels": "method",
    "evaluate": "evaluation",
    "load": "loading",
    "read_graph": "data.reading",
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
