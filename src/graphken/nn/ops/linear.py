"""Dense products on the CPU, into our own buffers: torch's cost as much in page faults as the product takes."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from graphken.kernels.buffers import empty_aligned
from graphken.runtime import devices, threads

MANY_ROWS = 512  # With fewer, Python's part costs more than is saved.


def product(left: Tensor, right: Tensor) -> Tensor:
    """NumPy's BLAS is twice as quick as torch's on AMD processors, but its threads would fight with torch's."""
    out = empty_aligned(len(left), right.shape[1])
    if threads.alone():
        return torch.from_numpy(np.matmul(left.numpy(force=True), right.numpy(force=True), out=out))
    return torch.mm(left, right, out=torch.from_numpy(out))


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if x.dim() == 2 and len(x) >= MANY_ROWS and devices.has_cpu_kernel(x):
            return _Affine.apply(x, self.weight, self.bias)
        return super().forward(x)


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x, weight)
        out = product(x, weight.T)
        return out if bias is None else out.add_(bias)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        wants_x, wants_weight, wants_bias = ctx.needs_input_grad
        upstream = upstream.contiguous()
        to_x = product(upstream, weight) if wants_x else None
        to_weight = product(upstream.T, x) if wants_weight else None
        to_bias = upstream.sum(0) if wants_bias else None
        return to_x, to_weight, to_bias
