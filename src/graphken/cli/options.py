"""The options that commands share, and how they reach the Python interface."""

import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from graphken.errors import InputError

Command = TypeVar("Command", bound=Callable[..., None])
Group = dict[str, tuple[Any, Any]]
"""By keyword in Python: the option's annotation and its default."""


def _input(kind: Any, metavar: str, help: str) -> tuple[Any, Any]:
    return Annotated[kind | None, Option(metavar=metavar, help=help, rich_help_panel="Input", show_default=False)], None


def _switch(name: str, help: str) -> tuple[Any, Any]:
    return Annotated[bool, Option(name, help=help, rich_help_panel="Input")], False


def _fitting(kind: Any, default: Any, metavar: str, help: str, *names: str) -> tuple[Any, Any]:
    return Annotated[kind, Option(*names, metavar=metavar, help=help, rich_help_panel="Method and error rate")], default


MANY_GRAPHS = "A table with SMILES, a .smi or SDF file, a TU zip or folder, or a folder with nodes.csv and edges.csv."
Nodes = Annotated[
    Path,
    Argument(
        metavar="NODES", help="A table with ids, labels (blank = unlabelled) and features; or a graph file or folder."
    ),
]
Edges = Annotated[Path | None, Argument(metavar="[EDGES]", help="A table whose source and target columns name nodes.")]
Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="The folder to write.")]
NoReport = Annotated[bool, Option("--no-report", help="Write no HTML report.")]
OneByOne = Annotated[bool, Option("--one-by-one", help="Screen each graph without looking at the others.")]

TABLES: Group = {
    "id": _input(str, "COL", "The id column, if it is not called id."),
    "label": _input(str, "COL", "The label column, if it is not called label."),
    "labels": _input(Path, "FILE", "An id,label table that replaces every label in the data."),
    "unlabelled": _input(list[str], "VALUE", "A label that means unlabelled. May be repeated."),
    "ignore": _input(list[str], "COL", "Leave this column out. May be repeated."),
    "source": _input(str, "COL", "The column of the edge table where edges start."),
    "target": _input(str, "COL", "The column of the edge table where edges end."),
    "no_header": _switch("--no-header", "The tables have no header. Name columns by number, or as last."),
    "encoding": _input(str, "NAME", "The text encoding, if not UTF-8, UTF-16 or Windows-1252."),
}
ONE_GRAPH: Group = TABLES | {
    "features": _input(Path, "FILE", "A .npy or sparse .npz matrix whose rows follow NODES, or JSON lists by id."),
    "text": _input(list[str], "COL", "Read this column as text. May be repeated."),
    "weight": _input(str, "COL", "The column of EDGES that holds edge weights."),
    "directed": _switch("--directed", "Edges count one way only."),
    "missing_nodes": _input(str, "add|drop", "What to do with edges that name a node not in NODES."),
    "classify": _input(str, "TYPE", "In a typed graph, the type of node to classify, if not the one with labels."),
}
ROOM: Group = {
    "memory": _fitting(str | None, None, "SIZE", "Large arrays beyond this budget go to disk (default 2G)."),
    "work": _fitting(Path | None, None, "DIR", "The folder for those arrays (default: your cache folder)."),
}
NODE_MODEL: Group = ROOM | {
    "text_encoder": _input(str, "MODEL", "A sentence-transformers model for text columns, instead of TF-IDF."),
    "tune_text": _fitting(int, 0, "STEPS", "First train that model on the edges for this many steps."),
}
GRAPH_SET: Group = TABLES | {
    "smiles": _input(str, "COL", "The SMILES column, if it is not called smiles."),
    "keep_salts": _switch("--keep-salts", "Do not reduce salts and mixtures to their parent."),
    "graph": _input(str, "COL", "The column that names each node's graph, if it is not graph or graph_id."),
    "structure_only": _switch("--structure-only", "Use no features of nodes or edges."),
}
PROMISE: Group = {
    "false_flags": _fitting(float | None, None, "RATE", "The share of known items that may be flagged (default 0.05)."),
    "fdr": _fitting(float | None, None, "Q", "Instead: the share of flags that may be wrong."),
    "device": _fitting(str, "cpu", "NAME", "Where networks and propagation run: cpu, cuda, cuda:N or mps."),
    "threads": _fitting(int | None, None, "N", "The most threads to use (default all)."),
}


def fitting(methods: str) -> Group:
    return PROMISE | {
        "method": _fitting(str, "auto", "NAME", methods),
        "settings": _fitting(
            list[str] | None, None, "KEY=VALUE", "Change a method's setting. May be repeated.", "--set"
        ),
        "seed": _fitting(int, 0, "N", "The same seed gives the same result."),
    }


NODE_FITTING = fitting("auto, oodgat, supergat, scr, scr-m, mlp, gcn, sage, gat or gatv2.")


def taking(group: Group) -> Callable[[Command], Command]:
    """Show Typer a group of options in the place of a command's `**given`."""

    def extend(command: Any) -> Any:
        *own, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(name, keyword, default=value, annotation=kind) for name, (kind, value) in group.items()
        ]
        command.__signature__ = inspect.Signature([*own, *added])
        command.__annotations__ |= {name: kind for name, (kind, _) in group.items()}
        return command

    return extend


def under_torchrun() -> bool:
    """Other launchers set WORLD_SIZE too, for runs that have nothing to do with each other."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("WORLD_SIZE", "1") != "1"


def picked(given: Mapping[str, Any], group: Group) -> dict[str, Any]:
    return {name: given[name] for name in group}


def parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """An estimator's keywords."""
    found, settings = picked(given, NODE_FITTING), {}
    for setting in found.pop("settings") or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}.")
        settings[key.strip().replace("-", "_")] = value
    return found | {"method_options": settings}


def refuse_others(given: Mapping[str, Any], offered: Group, used: Group, job: str) -> None:
    if stray := [name for name in offered if name not in used and given[name]]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to {job}.")
