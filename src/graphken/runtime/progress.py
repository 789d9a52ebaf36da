"""Progress of long work. Loops report through `steps`; nothing is drawn unless a caller is inside `shown`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

REDRAWS_PER_SECOND = 4

Step = TypeVar("Step")
_display: ContextVar[Progress | None] = ContextVar("display", default=None)


@contextmanager
def shown() -> Iterator[None]:
    """Draw bars on standard error, if it is a terminal or a notebook."""
    console = Console(stderr=True)
    if _display.get() or not (console.is_terminal or console.is_jupyter):
        yield
        return
    display = Progress(console=console, transient=True, redirect_stdout=False, refresh_per_second=REDRAWS_PER_SECOND)
    with display:
        token = _display.set(display)
        try:
            yield
        finally:
            _display.reset(token)


def steps(items: Sequence[Step], description: str) -> Iterator[Step]:
    """The items, with a bar that moves as each is finished."""
    return following(items, len(items), description)


def following(items: Iterable[Step], count: int, description: str) -> Iterator[Step]:
    """Like `steps`, for results that are still being made."""
    display = _display.get()
    if display is None:
        yield from items
        return
    task = display.add_task(description, total=count)
    try:
        for item in items:
            yield item
            display.advance(task)
    finally:
        display.remove_task(task)
