"""The fused attention kernels as one differentiable torch function."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from graphken.kernels import attention
from graphken.kernels.edge_scores import Operands, Options, score_named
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
    `score` is the name of an `EdgeScore`.
    """
    edge_score = score_named(score)
    options = _options_of(layer, scale)
    bias = layer.bias
    _, heads, width = operands.source_rows.shape

    if all(part is None or devices.has_cpu_kernel(part) for part in (*operands, bias)):
        shape = Shape(heads, attention.padded_width(width), edge_score.name)
        call = _Call(shape, edges, options, with_attention)
        matrices = [_as_matrix(part, shape.width) for part in operands]
        if layer.concat and shape.width == width:  # The kernel's rows are the output, so it adds the bias too.
            return _Attention.apply(call, None if bias is None else bias[None], *matrices)
        padded, weights = _Attention.apply(call, None, *matrices)
        by_head = padded.unflatten(1, (heads, -1))[..., :width]
    elif not with_attention and all(part is None or devices.has_triton_kernel(part) for part in operands):
        from graphken.nn.ops import on_gpu

        by_head = on_gpu.attend(edge_score, operands, edges, options)
        weights = None
        if bias is None and layer.concat:  # The backward pass needs it, and the caller may change it in place.
            by_head = by_head.clone()
    else:
        by_head, weights = attend_plainly(edge_score, operands, edges, options)

    out = by_head.flatten(1) if layer.concat else by_head.mean(1)
    if bias is None:
        return out.contiguous(), weights
    return out + bias, weights


def _options_of(layer: Any, scale: float) -> Options:
    dropout = layer.dropout if layer.training else 0.0
    return Options(
        slope=np.float32(getattr(layer, "negative_slope", 0.0)),
        scale=np.float32(scale),
        dropout=np.float32(dropout),
        seed=draw_seed() if dropout else 0,
    )


def _as_matrix(part: Tensor | None, width: int) -> Tensor | None:
    """Terms as they are, and rows with each head padded to `width` and the heads side by side."""
    if part is None:
        return None
    if part.dim() == 3:
        if padding := width - part.shape[2]:
            part = functional.pad(part, (0, padding))
        part = part.flatten(1)
    return part.contiguous()


def _array(tensor: Tensor | None) -> Any:
    return None if tensor is None else tensor.detach().contiguous().numpy()


def _tensor(array: np.ndarray | None) -> Any:
    return None if array is None else torch.from_numpy(array)


class _Call(NamedTuple):
    """The arguments that have no gradient."""

    shape: Shape
    edges: Edges
    options: Options
    with_attention: bool


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, bias: Tensor | None, *parts: Tensor | None) -> tuple[Tensor, Tensor | None]:
        shape, edges, options, with_attention = call
        operands = Operands(*map(_array, parts))
        out = attention.forward(shape, edges.by_target, operands, options, _array(bias), with_attention)
        ctx.call = call
        ctx.save_for_backward(_tensor(out.softmax), *parts)
        return _tensor(out.rows), _tensor(out.attention)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_rows: Tensor, to_attention: Tensor | None) -> tuple[Tensor | None, ...]:
        shape, edges, options, _ = ctx.call
        softmax, *parts = map(_array, ctx.saved_tensors)
        upstream = attention.Outputs(_array(to_rows), _array(to_attention), softmax)
        gradients = attention.backward(shape, edges.by_target, edges.by_source, Operands(*parts), options, upstream)
        to_bias = to_rows.sum(0, keepdim=True) if ctx.needs_input_grad[1] else None
        return None, to_bias, *map(_tensor, gradients)
