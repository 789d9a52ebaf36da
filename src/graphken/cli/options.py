"""The options that commands share, and how they reach the Python interface."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypeVar

from typer import Argument, Option

from graphken.errors import InputError
from graphken.io.options import ReadOptions

Command = TypeVar("Command", bound=Callable[..., None])
INPUT_PANEL = "Input"
FITTING_PANEL = "Method and error rate"


class SharedOption(NamedTuple):
    annotation: Any
    default: Any


Group = dict[str, SharedOption]  # by keyword in Python


def _input(kind: Any, metavar: str, help: str) -> SharedOption:
    option = Option(metavar=metavar, help=help, rich_help_panel=INPUT_PANEL, show_default=False)
    return SharedOption(Annotated[kind | None, option], None)


def _switch(name: str, help: str) -> SharedOption:
    option = Option(name, help=help, rich_help_panel=INPUT_PANEL)
    return SharedOption(Annotated[bool, option], False)


def _fitting(kind: Any, default: Any, metavar: str, help: str, *names: str) -> SharedOption:
    option = Option(*names, metavar=metavar, help=help, rich_help_panel=FITTING_PANEL)
    return SharedOption(Annotated[kind, option], default)


MANY_GRAPHS = "A table with SMILES, a .smi or SDF file, a TU zip or folder, or a folder with nodes.csv and edges.csv."
Nodes = Annotated[
    Path,
    Argument(
        metavar="NODES", help="A table with ids, labels (blank = unlabelled) and features; or a graph file or folder."
    ),
]
Edges = Annotated[
    Path | None, Argument(metavar="[EDGES]", help="A table whose source and target columns name nodes, if any.")
]
Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="The folder to write.")]
NoReport = Annotated[bool, Option("--no-report", help="Write no HTML report.")]
BaseRates = Annotated[
    list[str] | None,
    Option(
        "--base-rate",
        metavar="CLASS=SHARE",
        help="A class's share of the known items, which the probabilities then follow. May be repeated.",
        rich_help_panel=FITTING_PANEL,
    ),
]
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
    "size_plan": _fitting(
        str | None, None, "NAME", "The work done for each node: small, medium, large or huge (default: by size)."
    ),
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
    """The options of every command that fits. `methods` is the help of --method."""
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
        *declared, _ = inspect.signature(command).parameters.values()
        added = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=option.annotation
            )
            for name, option in group.items()
        ]
        command.__signature__ = inspect.Signature([*declared, *added])
        command.__annotations__ |= {name: option.annotation for name, option in group.items()}
        return command

    return extend


def picked(given: Mapping[str, Any], group: Group) -> dict[str, Any]:
    """The values of a group's options, as keywords."""
    return {name: given[name] for name in group}


def for_graph_sets(given: Mapping[str, Any]) -> ReadOptions:
    return ReadOptions(**{name: given[name] for name in GRAPH_SET if given[name] is not None})


def parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords that every estimator takes."""
    method_options = {}
    for setting in given["settings"] or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {setting!r}.")
        method_options[key.strip().replace("-", "_")] = value
    return picked(given, PROMISE) | {"method": given["method"], "seed": given["seed"], "method_options": method_options}


def base_rates(stated: list[str] | None) -> dict[str, float] | None:
    shares = {}
    for text in stated or ():
        name, _, share = (part.strip() for part in text.rpartition("="))
        if name in shares:
            raise InputError(f"--base-rate names {name!r} twice.")
        message = f"--base-rate takes CLASS=SHARE, such as fraud=0.03 or fraud=3%, not {text!r}."
        if not name:
            raise InputError(message)
        try:
            shares[name] = float(share[:-1]) / 100 if share.endswith("%") else float(share)
        except ValueError as error:
            raise InputError(message) from error
    return shares or None


def refuse_others(given: Mapping[str, Any], offered: Group, used: Group, job: str) -> None:
    """For a command that offers the options of several jobs, once it knows which one it has."""
    for name in offered:
        if name not in used and given[name]:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {job}.")
