from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import graphken
from graphken.cli import options
from graphken.output import check_folder, write_files

INPUT = options.ONE_GRAPH | options.GRAPH_SET


@options.taking(INPUT | options.fitting("Any method of the nodes or graphs command."))
def evaluate(
    data: Annotated[Path, Argument(metavar="DATA", help="A node table, or whatever the graphs command takes.")],
    edges: Annotated[Path | None, Argument(metavar="[EDGES]", help="The node table's edges.")] = None,
    truth: Annotated[Path | None, Option(metavar="FILE", help="An id,label table of true labels to test on.")] = None,
    hide: Annotated[list[str] | None, Option(metavar="CLASS", help="Hide this class. May be repeated.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", metavar="OUT", help="A folder for evaluation.json.")] = None,
    **given: Any,
) -> None:
    """Measure a method on your data: against --truth, or else by hiding each known class in turn."""
    if out:
        check_folder(out)
    whole = edges is None or given["graph"] is not None
    group, job = (options.GRAPH_SET, "whole graphs") if whole else (options.ONE_GRAPH, "the nodes of one graph")
    options.refuse_others(given, INPUT, group, job)
    model = (graphken.GraphClassifier if whole else graphken.NodeClassifier)(**options.parameters(given))
    read = (graphken.read_graphs if whole else graphken.read_graph)(data, edges, **options.picked(given, group))
    evaluation = graphken.evaluate(model, read, truth=truth, hide=hide)
    print(evaluation)
    if out:
        write_files(out, {"evaluation.json": evaluation.table.to_json(orient="records", indent=2).encode()})
        print(f"\nWrote evaluation.json in {out}")
