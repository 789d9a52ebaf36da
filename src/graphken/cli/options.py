"""The options that commands share, and how they reach the Python interface."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import graphken
from graphken.errors import InputError

if TYPE_CHECKING:
    from graphken.data.graph import Graph
    from graphken.node_classifier import NodeClassifier


def _input(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel="Input", show_default=False)


def _fitting(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel="Method and error rate")


Nodes = Annotated[Path, Argument(metavar="NODES", help="A table with ids, labels (blank = unlabelled) and features.")]
Edges = Annotated[Path, Argument(metavar="EDGES", help="A table whose source and target columns name nodes.")]
Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="The folder to write.")]
ScoreEdges = Annotated[bool, Option("--score-edges", help="Also rank the edges, the least plausible first.")]
NoReport = Annotated[bool, Option("--no-report", help="Write no HTML report (none is written yet).")]

Id = Annotated[str | None, _input("COL", "The id column, if it is not called id.")]
Label = Annotated[str | None, _input("COL", "The label column, if it is not called label.")]
Labels = Annotated[Path | None, _input("FILE", "An id,label table that replaces every label in NODES.")]
Unlabelled = Annotated[list[str] | None, _input("VALUE", "A label that means unlabelled. May be repeated.")]
Features = Annotated[Path | None, _input("FILE", "A .npy or sparse .npz matrix whose rows follow NODES.")]
Text = Annotated[list[str] | None, _input("COL", "Read this column as text. May be repeated.")]
Ignore = Annotated[list[str] | None, _input("COL", "Leave this column out. May be repeated.")]
Source = Annotated[str | None, _input("COL", "The column of EDGES where edges start.")]
Target = Annotated[str | None, _input("COL", "The column of EDGES where edges end.")]
Weight = Annotated[str | None, _input("COL", "The column of EDGES that holds edge weights.")]
Directed = Annotated[bool, Option("--directed", help="Edges count one way only.", rich_help_panel="Input")]
MissingNodes = Annotated[str | None, _input("add|drop", "What to do with edges that name a node not in NODES.")]
Encoding = Annotated[str | None, _input("NAME", "The text encoding, if not UTF-8, UTF-16 or Windows-1252.")]

Method = Annotated[str, _fitting("NAME", "auto, oodgat, supergat, mlp, gcn, sage, gat or gatv2.")]
Settings = Annotated[list[str] | None, _fitting("KEY=VALUE", "Change a method's setting. May be repeated.", "--set")]
FalseFlags = Annotated[float | None, _fitting("RATE", "The share of known nodes that may be flagged (default 0.05).")]
Fdr = Annotated[float | None, _fitting("Q", "Instead: the share of flags that may be wrong.")]
Seed = Annotated[int, _fitting("N", "The same seed gives the same result.")]
Device = Annotated[str, _fitting("NAME", "Where to compute; only cpu is available.")]
Threads = Annotated[int | None, _fitting("N", "The most threads to use (default all).")]

READING = "id label labels unlabelled features text ignore source target weight directed missing_nodes encoding"
FITTING = "method false_flags fdr seed device threads"


def graph_from(given: Mapping[str, Any]) -> "Graph":
    return graphken.read_graph(given["nodes"], given["edges"], **{name: given[name] for name in READING.split()})


def classifier_from(given: Mapping[str, Any]) -> "NodeClassifier":
    settings = {}
    for setting in given["settings"] or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}.")
        settings[key.strip().replace("-", "_")] = value
    return graphken.NodeClassifier(method_options=settings, **{name: given[name] for name in FITTING.split()})
