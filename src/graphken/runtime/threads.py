"""One thread limit for BLAS, torch and the kernels, whichever of them are in use."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from itertools import starmap
from typing import Any

from graphken.errors import InputError

MOST_THREADS = 16  # by default, since each holds a block in memory
_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_over: ContextVar[threading.Event | None] = ContextVar("over", default=None)


def limit() -> int | None:
    """The threads that a kernel may use: the limit in force, else torch's own setting, else no limit."""
    torch = sys.modules.get("torch")
    return _limit.get() or (torch.get_num_threads() if torch else None)


def alone() -> bool:
    """Whether we hold every library to one thread."""
    return _limit.get() == 1


def in_threads(function: Callable[[Any], Any], items: Sequence[Any], worthwhile: bool) -> Iterator[Any]:
    """The results in order, for work that lets go of Python's lock. Each item has one thread, and few results wait."""
    if not worthwhile or alone():
        yield from map(function, items)
        return
    count, over = limit() or _cores(), threading.Event()
    waiting: deque[Future[Any]] = deque()

    def work(item: Any) -> Any:
        _limit.set(1)
        _over.set(over)
        stop_if_unwanted()
        return function(item)

    with _libraries_limited(1), ThreadPoolExecutor(count) as pool:
        try:
            for item in items:
                waiting.append(pool.submit(copy_context().run, work, item))
                if len(waiting) > 2 * count:
                    yield waiting.popleft().result()
            yield from (future.result() for future in waiting)
        finally:
            over.set()


def stop_if_unwanted() -> None:
    """Long work calls this now and then, since Ctrl-C and other items' errors reach only the main thread."""
    if (over := _over.get()) and over.is_set():
        raise CancelledError


def _cores() -> int:
    return min(MOST_THREADS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def in_processes(function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], worthwhile: bool) -> Iterator[Any]:
    """The results of `function(*call)`, in order, for work that holds Python's lock."""
    if not worthwhile or (count := limit() or _cores()) == 1:
        return starmap(function, calls)
    from joblib import Parallel, delayed

    return Parallel(count, return_as="generator")(delayed(function)(*call) for call in calls)


@contextmanager
def limited(count: int | None) -> Iterator[None]:
    with ExitStack() as stack:
        if count is not None:
            if count < 1:
                raise InputError(f"--threads must be 1 or more, not {count}.")
            stack.enter_context(_libraries_limited(count))
            stack.callback(_limit.reset, _limit.set(count))
        yield


@contextmanager
def _libraries_limited(count: int) -> Iterator[None]:
    from threadpoolctl import threadpool_limits

    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        stack.enter_context(threadpool_limits(count))
        yield
