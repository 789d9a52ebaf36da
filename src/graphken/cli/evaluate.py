from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphken
from graphken.cli import options
from graphken.results.output import check_folder, write_files

INPUT = options.ONE_GRAPH | options.GRAPH_SET | options.NODE_MODEL


@options.taking(INPUT | options.fitting("Any method of the nodes or graphs command."))
def evaluate(
    data: Annotated[Path, Argument(metavar="DATA", help="Whatever the nodes or the graphs command takes.")],
    edges: Annotated[Path | None, Argument(metavar="[EDGES]", help="The node table's edges.")] = None,
    truth: Annotated[Path | None, Option(metavar="FILE", help="An id,label table of true labels to test on.")] = None,
    hide: Annotated[list[str] | None, Option(metavar="CLASS", help="Hide this class. May be repeated.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="A folder for evaluation.json.")] = None,
    **given: Any,
) -> None:
    """Measure a method on your data: against --truth, or else by hiding each known class in turn."""
    from graphken.io.one_graph.ogb import holds_ogb

    if out:
        check_folder(out)
    one_graph = (
        (holds_ogb(data) or any(data.glob("[Nn]odes_*")) or bool({".gml", ".graphml", ".npz"} & set(data.suffixes)))
        if edges is None
        else not given["graph"]
    )
    model: graphken.NodeClassifier | graphken.GraphClassifier
    read: graphken.Graph | graphken.GraphSet
    if one_graph:
        options.refuse_others(given, INPUT, options.ONE_GRAPH | options.NODE_MODEL, "the nodes of one graph")
        model = graphken.NodeClassifier(**options.parameters(given), **options.picked(given, options.NODE_MODEL))
        read = graphken.read_graph(data, edges, **options.picked(given, options.ONE_GRAPH | options.ROOM))
    else:
        options.refuse_others(given, INPUT, options.GRAPH_SET, "whole graphs")
        model = graphken.GraphClassifier(**options.parameters(given))
        read = graphken.read_graphs(data, edges, **options.picked(given, options.GRAPH_SET))
    reading = {name: given[name] for name in ("id", "label", "unlabelled", "encoding")}
    evaluation = graphken.evaluate(model, read, truth=truth, hide=hide, **reading)
    print(evaluation)
    if out:
        write_files(out, {"evaluation.json": evaluation.table.to_json(orient="records", indent=2).encode()})
        print(f"\nWrote evaluation.json in {out}")
