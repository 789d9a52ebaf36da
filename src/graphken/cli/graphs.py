"""`graphken graphs`: classify whole graphs or molecules."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import graphken
from graphken.cli import options
from graphken.cli.closing import check_out, finish
from graphken.runtime import threads


@options.taking(options.GRAPH_SET | options.fitting("auto, secl, gin, gcn or sage."))
def graphs(
    data: Annotated[Path, Argument(metavar="DATA", help=options.MANY_GRAPHS)],
    out: options.Out,
    edges: Annotated[Path | None, Argument(metavar="[EDGES]", help="An edge table, if DATA is a node table.")] = None,
    base_rates: options.BaseRates = None,
    no_report: options.NoReport = False,
    **given: Any,
) -> None:
    """Give every graph or molecule a known class, or flag it as unknown."""
    check_out(out, no_report)
    model = graphken.GraphClassifier(base_rates=options.base_rates(base_rates), **options.parameters(given))
    with threads.limited(given["threads"]):
        graph_set = graphken.read_graphs(data, edges, **options.picked(given, options.GRAPH_SET))
    finish(model, model.fit_predict(graph_set), out, no_report)
