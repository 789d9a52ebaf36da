"""Dot products between the rows of listed pairs of nodes, without a pairs x width tensor."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from graphken.kernels import pairs
from graphken.kernels.attention import padded_width
from graphken.kernels.product import multiply
from graphken.kernels.rows import checked_indices, group_edges
from graphken.runtime import devices


def pair_products(rows: Tensor, firsts: np.ndarray, seconds: np.ndarray) -> Tensor:
    if not devices.has_cpu_kernel(rows):
        ends = [torch.tensor(checked_indices(own, len(rows)), device=rows.device).long() for own in (firsts, seconds)]
        if not devices.has_triton_kernel(rows):
            return (rows[ends[0]] * rows[ends[1]]).sum(1)
        from graphken.nn.ops.on_gpu import PairProducts

        return PairProducts.apply(rows, *ends)
    padding = padded_width(rows.shape[1]) - rows.shape[1]
    return _Products.apply(functional.pad(rows, (0, padding)) if padding else rows, firsts, seconds)


class _Products(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, firsts: np.ndarray, seconds: np.ndarray) -> Tensor:
        ctx.save_for_backward(rows)
        ctx.ends = firsts, seconds
        return torch.from_numpy(pairs.products(rows.detach().numpy(), firsts, seconds))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        rows, weights = ctx.saved_tensors[0].detach().numpy(), upstream.numpy()
        # Each end gathers from the other, so again no two threads write one row.
        first, second = (
            torch.from_numpy(multiply(group_edges(one, other, (len(rows), len(rows)), weights=weights), rows))
            for one, other in (ctx.ends, ctx.ends[::-1])
        )
        return first.add_(second), None, None
