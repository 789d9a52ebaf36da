"""The processes that torchrun started. Outside `joined` there is one, and every function here does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from graphken.errors import InputError


class _Place(NamedTuple):
    rank: int
    size: int


_ALONE = _Place(rank=0, size=1)
_place: ContextVar[_Place] = ContextVar("place", default=_ALONE)


def rank() -> int:
    """This process's number, from 0."""
    return _place.get().rank


def size() -> int:
    """How many processes share the work."""
    return _place.get().size


@contextmanager
def joined(wanted: bool) -> Iterator[None]:
    """Share the work inside with the other processes, and wait for them at its end."""
    if not wanted:
        yield
        return
    from torch import distributed

    if not distributed.is_initialized():
        _start_process_group()
    token = _place.set(_Place(distributed.get_rank(), distributed.get_world_size()))
    try:
        yield
        distributed.barrier()
    finally:
        _place.reset(token)


def _start_process_group() -> None:
    from torch import distributed

    if "WORLD_SIZE" not in os.environ:
        raise InputError("distributed=True needs a program that torchrun started.")
    store, process_rank, world_size = next(distributed.rendezvous("env://"))
    # After a restart torchrun's store still holds the addresses of the processes that died.
    attempt_store = distributed.PrefixStore(f"attempt {os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
    distributed.init_process_group("gloo", store=attempt_store, rank=process_rank, world_size=world_size)


def part(items: Any, of_rank: int | None = None) -> Any:
    """One process's run of the items. By default it is this process's."""
    if of_rank is None:
        of_rank = rank()
    start = of_rank * len(items) // size()
    stop = (of_rank + 1) * len(items) // size()
    return items[start:stop]


def broadcast(values: np.ndarray, source: int = 0) -> np.ndarray:
    """The source's values, which the other processes' arrays receive."""
    if size() > 1:
        import torch

        as_bytes = values.reshape(-1).view(np.uint8)
        torch.distributed.broadcast(torch.from_numpy(as_bytes), source)
    return values


def agree(number: int) -> bool:
    """Whether every process gave the same number."""
    numbers = {int(broadcast(np.array([number], np.uint64), source)[0]) for source in range(size())}
    return len(numbers) == 1
