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
    """rows[first] . rows[second] for each pair."""
    if devices.has_cpu_kernel(rows):
        if padding := padded_width(rows.shape[1]) - rows.shape[1]:
            rows = functional.pad(rows, (0, padding))
        return _Products.apply(rows, firsts, seconds)
    first_ends = _indices_into(rows, firsts)
    second_ends = _indices_into(rows, seconds)
    if devices.has_triton_kernel(rows):
        from graphken.nn.ops.on_gpu import PairProducts

        return PairProducts.apply(rows, first_ends, second_ends)
    return (rows[first_ends] * rows[second_ends]).sum(1)


def _indices_into(rows: Tensor, indices: np.ndarray) -> Tensor:
    return torch.tensor(checked_indices(indices, len(rows)), device=rows.device).long()


class _Products(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, firsts: np.ndarray, seconds: np.ndarray) -> Tensor:
        ctx.save_for_backward(rows)
        ctx.ends = firsts, seconds
        return torch.from_numpy(pairs.products(rows.detach().numpy(), firsts, seconds))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        rows = ctx.saved_tensors[0].detach().numpy()
        firsts, seconds = ctx.ends

        def gathered(ends: np.ndarray, other_ends: np.ndarray) -> Tensor:
            grouped = group_edges(ends, other_ends, (len(rows), len(rows)), weights=upstream.numpy())
            return torch.from_numpy(multiply(grouped, rows))

        # Each end gathers from the other, so no two threads write one row.
        return gathered(firsts, seconds).add_(gathered(seconds, firsts)), None, None
