"""The command line: one thin command per job."""

import io
import sys
from typing import Annotated

import typer

from graphken import __version__
from graphken.cli import demo, evaluate, graphs, nodes, predict, screen
from graphken.errors import InputError

BAD_INPUT_STATUS = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(demo.demo)
app.command()(nodes.nodes)
app.command()(graphs.graphs)
app.command()(screen.screen)
app.command()(predict.predict)
app.command()(evaluate.evaluate)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"graphken {__version__}")
        raise typer.Exit


@app.callback()
def _graphken(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_print_version)] = False,
) -> None:
    """Classify what you know. Flag what you don't. At an error rate you choose."""


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A console that cannot show a column's name must not stop the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="graphken")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT_STATUS)
    except MemoryError:
        print("Error: out of memory. Check the input's size; for a large graph, see --memory.", file=sys.stderr)
        sys.exit(BAD_INPUT_STATUS)
