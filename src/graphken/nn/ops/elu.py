"""ELU into our own buffers, for the same reason as the products in `linear`."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from graphken.kernels.buffers import empty_aligned
from graphken.runtime import devices


def elu_(x: Tensor) -> Tensor:
    """In place."""
    if devices.has_cpu_kernel(x) and x.requires_grad:
        return _Elu.apply(x)
    return functional.elu_(x)


class _Elu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        ctx.mark_dirty(x)
        ctx.save_for_backward(functional.elu_(x))
        return x

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        (result,) = ctx.saved_tensors
        out = torch.from_numpy(empty_aligned(*upstream.shape))
        return torch.ops.aten.elu_backward(
            upstream, alpha=1, scale=1, input_scale=1, is_result=True, self_or_result=result, grad_input=out
        )
