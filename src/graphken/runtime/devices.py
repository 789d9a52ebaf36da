"""Where networks and propagation run. Code makes tensors with `torch.as_tensor`, and so on the device in use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Any

from graphken.errors import InputError

GPU_KINDS = ("cuda", "mps")
OLDEST_TRITON_GPU = (8, 0)  # as a CUDA compute capability
WIDEST_TRITON_NUMBER = 4  # in bytes; float64 is left to torch

_name: ContextVar[str] = ContextVar("device", default="cpu")


def name() -> str:
    """The device in use, such as "cpu" or "cuda:0"."""
    return _name.get()


def has_cpu_kernel(tensor: Any) -> bool:
    return tensor.is_cpu and str(tensor.dtype) == "torch.float32"


def has_triton_kernel(tensor: Any) -> bool:
    return tensor.is_cuda and tensor.dtype.itemsize <= WIDEST_TRITON_NUMBER and _triton_runs_on(tensor.device)


@cache
def _triton_runs_on(device: Any) -> bool:
    import torch

    return find_spec("triton") is not None and torch.cuda.get_device_capability(device) >= OLDEST_TRITON_GPU


def checked(wanted: Any) -> str:
    """The device's full name, if this machine has it."""
    wanted = str(wanted).lower()
    if wanted == "cpu":
        return wanted
    kind, _, number = wanted.partition(":")
    if kind not in GPU_KINDS or (number and not number.isdecimal()):
        raise InputError(f"--device must be cpu, cuda, cuda:N or mps, not {wanted!r}.")
    if not number:
        number = os.environ.get("LOCAL_RANK", "0")  # Under torchrun each process takes a GPU of its own.
    if reason := _why_unavailable(kind, int(number)):
        raise InputError(f"The device {wanted!r} is not available: {reason}. Leave out --device to use the CPU.")
    return f"{kind}:{number}"


def _why_unavailable(kind: str, number: int) -> str | None:
    import torch

    backend = getattr(torch, kind)
    count = backend.device_count()
    if backend.is_available() and number < count:
        return None
    if kind == "cuda" and not torch.backends.cuda.is_built():
        return "this build of torch has no CUDA support"
    noun = "GPUs" if count > 1 else "GPU"
    return f"torch finds {count or 'no'} such {noun} here"


@contextmanager
def using(wanted: Any) -> Iterator[None]:
    """Make the tensors of the code inside on this device."""
    device = checked(wanted)
    if device == "cpu":
        yield
        return
    import torch

    was_deterministic = torch.are_deterministic_algorithms_enabled()
    was_warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)  # Otherwise torch's own sums by index use atomics.
    token = _name.set(device)
    try:
        with torch.device(device):
            yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"The device {device!r} ran out of memory. Leave out --device to use the CPU.") from error
    finally:
        _name.reset(token)
        torch.use_deterministic_algorithms(was_deterministic, warn_only=was_warn_only)
