"""Dropout on dense or sparse features. On the CPU, torch's own takes longer than a fused attention layer."""

from typing import Any

import torch
from torch import Tensor

from graphken.kernels.dropout import drop
from graphken.nn.ops.seeds import draw_seed
from graphken.nn.ops.sparse import Features, SparseMatrix
from graphken.runtime import devices


def dropout(x: Features, rate: float, training: bool) -> Features:
    if not training or rate == 0:
        return x
    if isinstance(x, SparseMatrix):
        return x.dropped(rate, draw_seed())
    if devices.has_cpu_kernel(x):
        return _Dropout.apply(x, rate, draw_seed())
    return torch.nn.functional.dropout(x, rate)


class Dropout(torch.nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Features:
        return dropout(x, self.rate, self.training)


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float, seed: int) -> Tensor:
        ctx.rate = rate
        ctx.seed = seed
        return torch.from_numpy(drop(x.detach().numpy(), rate, seed))

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        # The same seed gives the same mask.
        return _Dropout.apply(upstream, ctx.rate, ctx.seed), None, None
