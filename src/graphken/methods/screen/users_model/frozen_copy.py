"""The guard works on a frozen copy, so that the user's model keeps its weights, buffers, hooks and mode."""

import copy
import hashlib
import io
from collections import Counter
from collections.abc import Callable, Container
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from graphken.errors import InputError, reason_of
from graphken.methods.screen.users_model.calling import call_by_names
from graphken.methods.screen.users_model.record import Tap
from graphken.runtime import devices

Call = Callable[[Any, Any], Any]  # runs a model on a batch


class FrozenCopy:
    """It records the tensors that pass in and out of its modules."""

    def __init__(self, model: Any, call: Call | None) -> None:
        if not isinstance(model, nn.Module):
            raise InputError(f"model must be a torch module, not {type(model).__name__}. Ready embeddings go to fit.")
        self.model = _copied(_unwrapped(model)).to(devices.name()).eval().requires_grad_(False)
        self._call = call or call_by_names
        self._wanted: Container[Tap | None] | None = None
        self._traced: dict[Tap, Tensor] = {}
        self._calls = Counter[str]()
        for name, module in self.model.named_modules():
            module.register_forward_hook(partial(self._record, name))

    def trace(self, batch: Any, wanted: Container[Tap | None] | None = None) -> dict[Tap, Tensor]:
        """The tensors at the wanted taps, or else at all of them, in the order in which their modules finished."""
        self._wanted = wanted
        self._traced = {}
        self._calls.clear()
        try:
            self._call(self.model, batch.clone())
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The model failed on a batch of these graphs ({type(error).__name__}: {error}). Check that they have "
                "the features it was trained on, or say how to run it: call=lambda model, batch: model(...)."
            ) from error
        return self._traced

    def _record(self, name: str, _: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        call = self._calls[name]
        self._calls[name] += 1
        for tap, passed in ((Tap(name, "input", call), inputs), (Tap(name, "output", call), output)):
            first = next(iter(_members(passed)), None)
            if not isinstance(first, Tensor) or not first.is_floating_point():
                continue
            if self._wanted is None:
                self._traced[tap] = first
            elif tap in self._wanted:
                self._traced[tap] = first.clone()  # A later step may work in place.


def digest(model: nn.Module) -> str:
    """Of the weights and buffers."""
    total = hashlib.sha256()
    for name, tensor in sorted(_unwrapped(model).state_dict().items()):
        if type(tensor) is Tensor:
            as_bytes = tensor.cpu().to_dense().reshape(-1).contiguous().view(torch.uint8)
            total.update(name.encode() + as_bytes.numpy(force=True).tobytes())
    return total.hexdigest()


def _unwrapped(model: nn.Module) -> nn.Module:
    """The network within torch.compile or a parallel wrapper."""
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return _unwrapped(model.module)
    if hasattr(model, "_orig_mod"):
        return _unwrapped(model.get_submodule("_orig_mod"))
    return model


def _copied(model: nn.Module) -> nn.Module:
    """Outputs kept from training and open files cannot be copied, so the copy shares them."""
    held = [member for module in model.modules() for value in vars(module).values() for member in _members(value)]
    shared: dict[int, Any] = {}
    for member in held:
        if isinstance(member, Tensor) and not member.is_leaf:
            shared[id(member)] = member.detach()
        elif isinstance(member, io.IOBase):
            shared[id(member)] = member
    try:
        return copy.deepcopy(model, shared)
    except (RuntimeError, TypeError) as error:
        raise InputError(
            f"The guard runs a copy of the model, which cannot be made: {reason_of(error)}. "
            "Pass a new instance with the same state_dict."
        ) from error


def _members(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return list(value) if isinstance(value, tuple | list) else [value]
