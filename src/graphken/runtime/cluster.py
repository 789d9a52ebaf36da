"""The processes that torchrun started. Outside `joined` there is one, and every function here does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from graphken.errors import InputError

_place: ContextVar[tuple[int, int]] = ContextVar("place", default=(0, 1))


def rank() -> int:
    return _place.get()[0]


def size() -> int:
    return _place.get()[1]


@contextmanager
def joined(wanted: bool) -> Iterator[None]:
    if not wanted:
        yield
        return
    from torch import distributed

    if not distributed.is_initialized():
        if "WORLD_SIZE" not in os.environ:
            raise InputError("distributed=True needs a program that torchrun started.")
        store, own, count = next(distributed.rendezvous("env://"))
        # After a restart torchrun's store still holds the addresses of the processes that died.
        attempt = distributed.PrefixStore(f"attempt {os.environ.get('TORCHELASTIC_RESTART_COUNT')}", store)
        distributed.init_process_group("gloo", store=attempt, rank=own, world_size=count)
    token = _place.set((distributed.get_rank(), distributed.get_world_size()))
    try:
        yield
        distributed.barrier()
    finally:
        _place.reset(token)


def part(items: Any, of_rank: int | None = None) -> Any:
    """One process's run of the items."""
    own = rank() if of_rank is None else of_rank
    return items[own * len(items) // size() : (own + 1) * len(items) // size()]


def broadcast(values: np.ndarray, source: int = 0) -> np.ndarray:
    """The source's values, which the other processes' arrays receive."""
    if size() > 1:
        import torch

        torch.distributed.broadcast(torch.from_numpy(values.reshape(-1).view(np.uint8)), source)
    return values


def agree(number: int) -> bool:
    """Whether every process gave the same number."""
    return len({int(broadcast(np.array([number], np.uint64), source)[0]) for source in range(size())}) == 1
