"""`graphken screen`: flag new graphs that are unlike the known ones."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import graphken
from graphken.cli import options
from graphken.cli.closing import check_out, finish
from graphken.errors import InputError
from graphken.runtime import threads


@options.taking(options.GRAPH_SET | options.fitting("auto, aagod, mahalanobis or lof."))
def screen(
    known: Annotated[Path, Argument(metavar="KNOWN", help=f"The familiar graphs. {options.MANY_GRAPHS}")],
    new: Annotated[Path, Argument(metavar="NEW", help="The graphs to judge, in any of the same forms.")],
    out: options.Out,
    one_by_one: options.OneByOne = False,
    no_report: options.NoReport = False,
    **given: Any,
) -> None:
    """Flag the new graphs or molecules that are unlike the known ones."""
    from graphken.io.many_graphs.reading import read_pair

    check_out(out, no_report)
    guard = graphken.Guard(one_by_one=one_by_one, **options.parameters(given))
    if given["labels"] and not guard.needs_labels():
        raise InputError("This way of screening uses no --labels. Add the graphs that you found familiar to KNOWN.")
    with threads.limited(given["threads"]):
        familiar, batch = read_pair(known, new, options.for_graph_sets(given), labelled=guard.needs_labels())
    finish(guard, guard.fit(familiar).predict(batch), out, no_report)
