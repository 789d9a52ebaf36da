"""The fused attention kernels as one differentiable torch function."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from graphken.kernels import attention
from graphken.kernels.edge_scores import Operands, Options
from graphken.kernels.launch import Shape
from graphken.nn.ops.edges import Edges
from graphken.nn.ops.plain_attention import attend_plainly
from graphken.nn.ops.seeds import draw_seed
from graphken.runtime import devices


def attend(
    layer: Any, score: str, operands: Operands, edges: Edges, *, scale: float = 1.0, with_attention: bool = False
) -> tuple[Tensor, Any]:
    """A layer's output and, if asked, its attention. Rows are (nodes, heads, width) and terms (nodes, heads).

    `layer` supplies `concat`, `bias`, `dropout`, `training` and, where it has one, `negative_slope`.
    """
    (_, heads, width), bias = operands.source_rows.shape, layer.bias
    dropout, slope = layer.dropout * layer.training, getattr(layer, "negative_slope", 0.0)
    options = Options(np.float32(slope), np.float32(scale), np.float32(dropout), draw_seed() if dropout else 0)
    if all(part is None or devices.has_cpu_kernel(part) for part in (*operands, bias)):
        shape = Shape(heads, attention.padded_width(width), score)
        setting = (shape, edges, options, with_attention)
        matrices = [_as_matrix(part, shape.width) for part in operands]
        if layer.concat and shape.width == width:
            return _Attention.apply(setting, None if bias is None else bias[None], *matrices)
        out, weights = _Attention.apply(setting, None, *matrices)
        out = out.unflatten(1, (heads, -1))[..., :width]
    elif not with_attention and all(part is None or devices.has_triton_kernel(part) for part in operands):
        from graphken.nn.ops import on_gpu

        out, weights = on_gpu.attend(score, operands, edges, options), None
        if bias is None and layer.concat:  # The backward pass needs it, and the caller may change it in place.
            out = out.clone()
    else:
        out, weights = attend_plainly(score, operands, edges, options)
    out = out.flatten(1) if layer.concat else out.mean(1)
    return (out.contiguous() if bias is None else out + bias), weights


def _as_matrix(part: Tensor | None, width: int) -> Tensor | None:
    if part is None:
        return None
    if part.dim() == 3:
        part = (part if part.shape[2] == width else functional.pad(part, (0, width - part.shape[2]))).flatten(1)
    return part.contiguous()


def _array(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().contiguous().numpy()


def _tensor(array: np.ndarray | None) -> Any:
    return None if array is None else torch.from_numpy(array)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, setting: Any, bias: Tensor | None, *parts: Tensor | None) -> tuple[Tensor, Tensor | None]:
        shape, edges, options, with_attention = ctx.setting = setting
        operands = Operands(*map(_array, parts))
        out = attention.forward(shape, edges.by_target, operands, options, _array(bias), with_attention)
        ctx.save_for_backward(_tensor(out.softmax), *parts)
        return _tensor(out.rows), _tensor(out.attention)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_rows: Tensor, to_attention: Tensor | None) -> tuple[Tensor | None, ...]:
        shape, edges, options, _ = ctx.setting
        softmax, *parts = map(_array, ctx.saved_tensors)
        upstream = attention.Outputs(_array(to_rows), _array(to_attention), softmax)
        found = attention.backward(shape, edges.by_target, edges.by_source, Operands(*parts), options, upstream)
        return None, to_rows.sum(0, keepdim=True) if ctx.needs_input_grad[1] else None, *map(_tensor, found)
