"""One thread limit for BLAS, torch and the kernels, whichever of them are in use, and pools that keep to it."""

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

MOST_WORKERS = 16  # threads or processes, unless the user asks for more, since each holds a block in memory
WAITING_PER_THREAD = 2  # Items are handed out only this far ahead, so that few results wait in memory.

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_pool_closed: ContextVar[threading.Event | None] = ContextVar("pool_closed", default=None)


@contextmanager
def limited(count: int | None) -> Iterator[None]:
    """Hold the code inside to `count` threads. None changes nothing."""
    if count is None:
        yield
        return
    if count < 1:
        raise InputError(f"--threads must be 1 or more, not {count}.")
    token = _limit.set(count)
    try:
        with _libraries_limited(count):
            yield
    finally:
        _limit.reset(token)


def limit() -> int | None:
    """The threads that a kernel may use: the limit in force, else torch's own setting, else no limit."""
    if _limit.get() is not None:
        return _limit.get()
    torch = sys.modules.get("torch")
    return torch.get_num_threads() if torch else None


def alone() -> bool:
    """Whether we hold every library to one thread."""
    return _limit.get() == 1


def in_threads(function: Callable[[Any], Any], items: Sequence[Any], worthwhile: bool) -> Iterator[Any]:
    """The results in order, for work that lets go of Python's lock. Each item has one thread."""
    if not worthwhile or alone() or len(items) == 0:
        yield from map(function, items)
        return
    thread_count = _worker_count()
    pool_closed = threading.Event()

    def work(item: Any) -> Any:
        _limit.set(1)
        _pool_closed.set(pool_closed)
        stop_if_unwanted()
        return function(item)

    waiting: deque[Future[Any]] = deque()
    with _libraries_limited(1), ThreadPoolExecutor(thread_count) as pool:
        try:
            for item in items:
                waiting.append(pool.submit(copy_context().run, work, item))
                if len(waiting) > WAITING_PER_THREAD * thread_count:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool_closed.set()


def stop_if_unwanted() -> None:
    """Long work calls this now and then, since Ctrl-C and other items' errors reach only the main thread."""
    pool_closed = _pool_closed.get()
    if pool_closed is not None and pool_closed.is_set():
        raise CancelledError


def in_processes(function: Callable[..., Any], calls: Iterable[tuple[Any, ...]], worthwhile: bool) -> Iterator[Any]:
    """The results of `function(*call)`, in order, for work that holds Python's lock."""
    process_count = _worker_count() if worthwhile else 1
    if process_count == 1:
        return starmap(function, calls)
    from joblib import Parallel, delayed

    return Parallel(process_count, return_as="generator")(delayed(function)(*call) for call in calls)


def _worker_count() -> int:
    """The size of a pool: what the user asked for, or else the cores that this process may use."""
    asked_for = _limit.get()
    if asked_for is not None:
        return asked_for
    import joblib  # Only now, since a run that starts no pool need not wait for it.

    cores = min(joblib.cpu_count(), MOST_WORKERS)
    return min(cores, limit() or cores)


@contextmanager
def _libraries_limited(count: int) -> Iterator[None]:
    from threadpoolctl import threadpool_limits

    with ExitStack() as stack:
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(count)
        stack.enter_context(threadpool_limits(count))
        yield
