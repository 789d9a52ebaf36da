"""Where networks and propagation run. Code makes tensors with `torch.as_tensor`, and so on the device in use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Any

from graphken.errors import InputError

_name: ContextVar[str] = ContextVar("device", default="cpu")


def name() -> str:
    return _name.get()


def has_cpu_kernel(tensor: Any) -> bool:
    return tensor.is_cpu and str(tensor.dtype) == "torch.float32"


def has_triton_kernel(tensor: Any) -> bool:
    return tensor.is_cuda and tensor.dtype.itemsize <= 4 and _triton_runs_on(tensor.device)


@cache
def _triton_runs_on(device: Any) -> bool:
    import torch

    return find_spec("triton") is not None and torch.cuda.get_device_capability(device) >= (8, 0)


def checked(wanted: Any) -> str:
    """The device's full name, if this machine has it."""
    if (wanted := str(wanted).lower()) == "cpu":
        return wanted
    import torch

    kind, _, number = wanted.partition(":")
    if kind not in ("cuda", "mps") or not (number.isdecimal() or not number):
        raise InputError(f"--device must be cpu, cuda, cuda:N or mps, not {wanted!r}.")
    count, number = getattr(torch, kind).device_count(), number or os.environ.get("LOCAL_RANK", "0")
    if not getattr(torch, kind).is_available() or int(number) >= count:
        reason = f"torch finds {count or 'no'} such GPU{'s' * (count > 1)} here"
        if kind == "cuda" and not torch.backends.cuda.is_built():
            reason = "this build of torch has no CUDA support"
        raise InputError(f"The device {wanted!r} is not available: {reason}. Leave out --device to use the CPU.")
    return f"{kind}:{number}"


@contextmanager
def using(wanted: Any) -> Iterator[None]:
    if (device := checked(wanted)) == "cpu":
        yield
        return
    import torch

    before = torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)  # Otherwise torch's own sums by index use atomics.
    token = _name.set(device)
    try:
        with torch.device(device):
            yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"The device {device!r} ran out of memory. Leave out --device to use the CPU.") from error
    finally:
        _name.reset(token)
        torch.use_deterministic_algorithms(before[0], warn_only=before[1])
