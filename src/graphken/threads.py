"""One thread limit for BLAS, torch and the kernels, whichever of them are in use."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from itertools import starmap
from typing import Any

from graphken.errors import InputError

_limit: ContextVar[int | None] = ContextVar("limit", default=None)


def limit() -> int | None:
    """The threads that a kernel may use: the limit in force, else torch's own setting, else no limit."""
    torch = sys.modules.get("torch")
    return _limit.get() or (torch.get_num_threads() if torch else None)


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
