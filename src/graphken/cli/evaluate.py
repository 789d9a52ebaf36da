"""`graphken evaluate`: measure a method on the user's own data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphken
from graphken.cli import options
from graphken.errors import InputError
from graphken.results.output import check_folder, write_files

INPUT = options.ONE_GRAPH | options.GRAPH_SET | options.NODE_MODEL


@options.taking(INPUT | options.fitting("Any method of the nodes or graphs command."))
def evaluate(
    data: Annotated[Path, Argument(metavar="DATA", help="Whatever the nodes or the graphs command takes.")],
    edges: Annotated[Path | None, Argument(metavar="[EDGES]", help="The node table's edges.")] = None,
    no_edges: Annotated[bool, Option("--no-edges", help="DATA is a node table that has no edge table.")] = False,
    truth: Annotated[Path | None, Option(metavar="FILE", help="An id,label table of true labels to test on.")] = None,
    hide: Annotated[list[str] | None, Option(metavar="CLASS", help="Hide this class. May be repeated.")] = None,
    top: Annotated[int | None, Option(metavar="K", help="Measure precision among the K highest-ranked items.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="A folder for evaluation.json.")] = None,
    **given: Any,
) -> None:
    """Measure a method on your data: against --truth, or else by hiding each known class in turn."""
    if out:
        check_folder(out)
    model: graphken.NodeClassifier | graphken.GraphClassifier
    items: graphken.Graph | graphken.GraphSet
    if no_edges and edges is not None:
        raise InputError("Give EDGES or --no-edges, not both.")
    if no_edges or _is_one_graph(data, edges, given["graph"]):
        options.refuse_others(given, INPUT, options.ONE_GRAPH | options.NODE_MODEL, "the nodes of one graph")
        model = graphken.NodeClassifier(**options.parameters(given), **options.picked(given, options.NODE_MODEL))
        items = graphken.read_graph(data, edges, **options.picked(given, options.ONE_GRAPH | options.ROOM))
    else:
        options.refuse_others(given, INPUT, options.GRAPH_SET, "whole graphs")
        model = graphken.GraphClassifier(**options.parameters(given))
        items = graphken.read_graphs(data, edges, **options.picked(given, options.GRAPH_SET))
    truth_options = {name: given[name] for name in ("id", "label", "unlabelled", "encoding")}
    evaluation = graphken.evaluate(model, items, truth=truth, hide=hide, top=top, **truth_options)
    print(evaluation)
    if out:
        write_files(out, {"evaluation.json": evaluation._as_json().encode()})
        print(f"\nWrote evaluation.json in {out}")


def _is_one_graph(data: Path, edges: Path | None, graph_column: str | None) -> bool:
    """Whether the input is the nodes command's, and not the graphs command's."""
    from graphken.io.one_graph import graph_files, ogb

    if edges is not None:
        return not graph_column
    is_typed_folder = any(data.glob("[Nn]odes_*"))
    is_graph_file = any(suffix in graph_files.GRAPH_ENDINGS for suffix in data.suffixes)
    return ogb.holds_ogb(data) or is_typed_folder or is_graph_file
