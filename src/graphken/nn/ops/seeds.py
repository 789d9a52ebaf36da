"""Torch's randomness, driven by ours. Networks that train side by side each draw from a generator of their own."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numpy as np
import torch

from graphken.runtime import devices

SEED_LIMIT = 2**62  # Seeds lie below it, so they fit the int64 that kernels take.

Built = TypeVar("Built")
_GLOBAL_GENERATOR_LOCK = threading.RLock()
_private_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


@contextmanager
def generators_kept() -> Iterator[None]:
    """Borrow torch's generators, and leave them as they were."""
    kind = torch.device(devices.name()).type
    if kind == "cpu":
        forked = torch.random.fork_rng(devices=[], device_type="cuda")  # The CPU's generator is always kept.
    else:
        forked = torch.random.fork_rng(devices=range(getattr(torch, kind).device_count()), device_type=kind)
    with _GLOBAL_GENERATOR_LOCK, forked:
        yield


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Inside, what torch draws follows from `rng`."""
    with generators_kept():
        reseed(int(rng.integers(SEED_LIMIT)))
        yield


@contextmanager
def seeded_network(rng: np.random.Generator, build: Callable[[], Built]) -> Iterator[Built]:
    """For a network that, on the CPU, draws only through `draw_seed` once built. It hands torch's generator back."""
    with ExitStack() as stack:
        stack.enter_context(seeded(rng))
        network = build()
        if devices.name() == "cpu":
            generator = torch.default_generator.clone_state()
            stack.close()  # Another thread may now build its network.
            token = _private_generator.set(generator)
            stack.callback(_private_generator.reset, token)
        yield network


def reseed(seed: int) -> None:
    if generator := _private_generator.get():
        generator.manual_seed(seed)
    elif devices.name() == "cpu":
        torch.default_generator.manual_seed(seed)
    else:
        torch.manual_seed(seed)  # every device's generator


def draw_seed() -> int:
    """A seed for a kernel. In a user's own model, `torch.manual_seed` governs it."""
    return int(torch.randint(SEED_LIMIT, (), generator=_private_generator.get(), device="cpu"))
