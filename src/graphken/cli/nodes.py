"""`graphken nodes`: classify the nodes of one graph."""

from typing import Annotated, Any

from typer import Option

import graphken
from graphken.cli import options, torchrun
from graphken.cli.closing import check_out, finish
from graphken.runtime import threads


@options.taking(options.ONE_GRAPH | options.NODE_FITTING | options.NODE_MODEL)
def nodes(
    nodes: options.Nodes,
    out: options.Out,
    edges: options.Edges = None,
    score_edges: Annotated[
        bool, Option("--score-edges", help="Also rank the edges, the least plausible first.")
    ] = False,
    base_rates: options.BaseRates = None,
    no_report: options.NoReport = False,
    **given: Any,
) -> None:
    """Give every node of a graph a known class, or flag it as unknown."""
    check_out(out, no_report)
    model = graphken.NodeClassifier(
        score_edges=score_edges,
        base_rates=options.base_rates(base_rates),
        distributed=torchrun.is_distributed(),
        **options.parameters(given),
        **options.picked(given, options.NODE_MODEL),
    )
    with threads.limited(given["threads"]):
        graph = graphken.read_graph(nodes, edges, **options.picked(given, options.ONE_GRAPH | options.ROOM))
    finish(model, model.fit_predict(graph), out, no_report)
