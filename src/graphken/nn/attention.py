"""The fused attention kernels as one differentiable torch function."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from graphken.kernels import attention
from graphken.kernels.edge_scores import Operands
from graphken.kernels.launch import Shape
from graphken.nn.dropout import draw_seed, has_kernel
from graphken.nn.edges import Edges
from graphken.nn.plain_attention import attend_plainly


def attend(
    score: str,
    operands: Operands,
    edges: Edges,
    *,
    concat: bool,
    bias: Tensor | None,
    dropout: float,
    slope: float = 0.0,
) -> Tensor:
    """Attention with its heads joined or averaged. Rows are (nodes, heads, width) and terms (nodes, heads)."""
    _, heads, width = operands.source_rows.shape
    if all(part is None or has_kernel(part) for part in (*operands, bias)):
        shape = Shape(heads, attention.padded_width(width), score)
        options = attention.Options(np.float32(slope), np.float32(dropout), draw_seed() if dropout else 0)
        matrices = [_as_matrix(part, shape.width) for part in operands]
        if concat and shape.width == width:
            return _Attention.apply(shape, edges, options, None if bias is None else bias[None], *matrices)
        out = _Attention.apply(shape, edges, options, None, *matrices).unflatten(1, (heads, -1))[..., :width]
    else:
        out = attend_plainly(score, operands, edges, slope, dropout)
    out = out.flatten(1) if concat else out.mean(1)
    return out if bias is None else out + bias


def head_products(rows: Tensor, vectors: Tensor) -> Tensor:
    """Each head's dot product with its own vector: (nodes, heads, width) and (heads, width) to (nodes, heads)."""
    heads = len(vectors)
    # One thin matrix product avoids the nodes x heads x width temporary of multiplying and summing.
    diagonal = torch.eye(heads, dtype=vectors.dtype, device=vectors.device)[:, None] * vectors[..., None]
    return rows.flatten(1) @ diagonal.flatten(0, 1)


def _as_matrix(part: Tensor | None, width: int) -> Tensor | None:
    if part is None or part.dim() == 2:
        return part
    return (part if part.shape[2] == width else functional.pad(part, (0, width - part.shape[2]))).flatten(1)


def _array(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().contiguous().numpy()


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, shape: Shape, edges: Edges, options: attention.Options, bias: Tensor | None, *parts: Tensor | None
    ) -> Tensor:
        out, softmax = attention.forward(shape, edges.by_target, Operands(*map(_array, parts)), _array(bias), options)
        ctx.save_for_backward(torch.from_numpy(softmax), *parts)
        ctx.setting = shape, edges, options
        return torch.from_numpy(out)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        shape, edges, options = ctx.setting
        softmax, *parts = map(_array, ctx.saved_tensors)
        found = attention.backward(
            shape, edges.by_target, edges.by_source, Operands(*parts), options, softmax, _array(upstream)
        )
        bias = upstream.sum(0, keepdim=True) if ctx.needs_input_grad[3] else None
        return None, None, None, bias, *(None if part is None else torch.from_numpy(part) for part in found)
