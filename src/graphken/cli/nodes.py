from typing import Annotated, Any

from typer import Option

import graphken
from graphken.cli import options
from graphken.cli.closing import finish
from graphken.output import check_folder


@options.taking(options.ONE_GRAPH | options.NODE_FITTING)
def nodes(
    nodes: options.Nodes,
    edges: options.Edges,
    out: options.Out,
    score_edges: Annotated[
        bool, Option("--score-edges", help="Also rank the edges, the least plausible first.")
    ] = False,
    no_report: options.NoReport = False,
    **given: Any,
) -> None:
    """Give every node of a graph a known class, or flag it as unknown."""
    check_folder(out)
    model = graphken.NodeClassifier(score_edges=score_edges, **options.parameters(given))
    finish(model, model.fit_predict(graphken.read_graph(nodes, edges, **options.picked(given, options.ONE_GRAPH))), out)
