"""`graphken predict`: apply a saved model."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import graphken
from graphken.cli import options, torchrun
from graphken.cli.closing import MODEL_FILE, check_out, finish
from graphken.errors import InputError
from graphken.runtime import threads

INPUT = options.ONE_GRAPH | options.GRAPH_SET | options.ROOM


@options.taking(INPUT | options.PROMISE)
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="The model.safetensors of an earlier run, or its folder.")],
    data: Annotated[Path, Argument(metavar="DATA", help="Whatever the model's own command takes; for screen, NEW.")],
    out: options.Out,
    edges: options.Edges = None,
    one_by_one: options.OneByOne = False,
    base_rates: options.BaseRates = None,
    no_report: options.NoReport = False,
    **given: Any,
) -> None:
    """Score a grown graph, or new graphs or molecules, with a saved model."""
    check_out(out, no_report)
    path = model / MODEL_FILE if model.is_dir() else model
    saved = graphken.load(path, threads=given["threads"], device=given["device"])
    if given["false_flags"] is not None or given["fdr"] is not None:
        saved.set_params(false_flags=given["false_flags"], fdr=given["fdr"])
    if one_by_one and saved.job != "screen":
        raise InputError("--one-by-one applies only to a model that screen made.")
    if base_rates and saved.job == "screen":
        raise InputError("--base-rate does not apply to a model that screen made, which has no classes.")
    if base_rates:
        saved.set_params(base_rates=options.base_rates(base_rates))
    with threads.limited(given["threads"]):
        if saved.job == "nodes":
            options.refuse_others(given, INPUT, options.ONE_GRAPH | options.ROOM, "a model of nodes")
            saved.set_params(**options.picked(given, options.ROOM), distributed=torchrun.is_distributed())
            items: Any = graphken.read_graph(data, edges, **options.picked(given, options.ONE_GRAPH | options.ROOM))
        else:
            options.refuse_others(given, INPUT, options.GRAPH_SET, "a model of whole graphs")
            items = _new_graphs(data, edges, given, saved.job)
    if one_by_one:
        saved.set_params(one_by_one=True)
    finish(saved, saved.predict(items), out, no_report)


def _new_graphs(data: Path, edges: Path | None, given: dict[str, Any], job: str) -> "graphken.GraphSet":
    from graphken.io.many_graphs.reading import read_set

    read_options = replace(options.for_graph_sets(given), label_may_be_absent=True)
    if job == "screen":
        read_options = replace(read_options, labels=False)
    return read_set(data, edges, read_options)
