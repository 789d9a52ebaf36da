"""Torch's randomness, driven by ours. Networks that train side by side each draw from a generator of their own."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
import torch

from graphken.runtime import devices

Built = TypeVar("Built")
_SHARED_GENERATOR = threading.RLock()
_own: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


@contextmanager
def generators_kept() -> Iterator[None]:
    """Borrow torch's generators, and leave them as they were."""
    kind = torch.device(devices.name()).type
    count = 0 if kind == "cpu" else getattr(torch, kind).device_count()
    with _SHARED_GENERATOR, torch.random.fork_rng(range(count), device_type="cuda" if kind == "cpu" else kind):
        yield


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    with generators_kept():
        reseed(int(rng.integers(2**62)))
        yield


@contextmanager
def seeded_network(rng: np.random.Generator, build: Callable[[], Built]) -> Iterator[Built]:
    """For a network that, on the CPU, draws only through `draw_seed` once built. It hands torch's generator back."""
    with ExitStack() as stack:
        stack.enter_context(seeded(rng))
        network = build()
        if devices.name() == "cpu":
            own = torch.default_generator.clone_state()
            stack.close()
            stack.callback(_own.reset, _own.set(own))
        yield network


def reseed(seed: int) -> None:
    (_own.get() or (torch.default_generator if devices.name() == "cpu" else torch)).manual_seed(seed)


def draw_seed() -> int:
    """A seed for a kernel. In a user's own model, `torch.manual_seed` governs it."""
    return int(torch.randint(2**62, (), generator=_own.get(), device="cpu"))
