"""One thread limit for BLAS, torch and the kernels, whichever of them are in use."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from itertools import starmap
from typing import Any

from graphken.errors import InputError

MOST_THREADS = 16  # by default, since each holds a block in memory
_limit: ContextVar[int | None] = ContextVar("limit", default=None)


def limit() -> int | None:
    """The threads that a kernel may use: the limit in force, else torch's own setting, else no limit."""
    torch = sys.modules.get("torch")
    return _limit.get() or (torch.get_num_threads() if torch else None)


def in_threads(function: Callable[[Any], Any], items: Sequence[Any], worthwhile: bool) -> Iterator[Any]:
    """The results in order, for work that lets go of Python's lock. Few results wait at a time."""
    if not worthwhile or (count := limit() or _cores()) == 1:
        yield from map(function, items)
        return
    from threadpoolctl import threadpool_limits

    waiting: deque[Future[Any]] = deque()
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(count) as pool:
        for item in items:
            waiting.append(pool.submit(copy_context().run, function, item))
            if len(waiting) > 2 * count:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


def _cores() -> int:
    return min(MOST_THREADS, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def in_processes(function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], worthwhile: bool) -> Iterator[Any]:
    """The results of `function(*call)`, in order, for work that holds Python's lock."""
    if not worthwhile or limit() == 1:
        return starmap(function, calls)
    from joblib import Parallel, delayed

    return Parallel(limit() or -1, return_as="generator")(delayed(function)(*call) for call in calls)


@contextmanager
def limited(count: int | None) -> Iterator[None]:
    with ExitStack() as stack:
        if count is not None:
            if count < 1:
                raise InputError(f"--threads must be 1 or more, not {count}.")
            from threadpoolctl import threadpool_limits

            if torch := sys.modules.get("torch"):
                stack.callback(torch.set_num_threads, torch.get_num_threads())
                torch.set_num_threads(count)
            stack.enter_context(threadpool_limits(count))
            stack.callback(_limit.reset, _limit.set(count))
        yield
