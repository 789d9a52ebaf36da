"""The Triton kernels as differentiable torch functions."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphken.kernels.attention import operand_shapes
from graphken.kernels.edge_scores import EdgeScore, Operands, Options
from graphken.kernels.gpu import attention, product
from graphken.kernels.gpu.segments import Segments
from graphken.kernels.rows import Rows
from graphken.nn.ops.edges import Edges


def segments(cache: dict[Any, Any], side: str, rows: Rows, device: torch.device) -> Segments:
    """`rows` on the device, copied there once."""
    if (side, device) not in cache:
        with torch.inference_mode(False):  # They may be used in training later.
            cache[side, device] = Segments.on(rows, device)
    return cache[side, device]


def attend(score: EdgeScore, operands: Operands, edges: Edges, options: Options) -> Tensor:
    """The output per head."""
    _, heads, width = operands.source_rows.shape
    expected = operand_shapes(edges.by_target, (heads, width), heads)
    for name, part, shape in zip(Operands._fields, operands, expected, strict=True):
        if part is not None and (part.shape != shape or part.device != operands.source_rows.device):
            raise ValueError(f"{name} has shape {tuple(part.shape)} on {part.device}, not {shape} beside the rows")
    parts = [None if part is None else part.contiguous() for part in operands]
    return _Attention.apply(_Call(score, edges, options), *parts).to(operands.source_rows.dtype)


class _Call(NamedTuple):
    """The arguments that have no gradient."""

    score: EdgeScore
    edges: Edges
    options: Options


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, *parts: Any) -> Tensor:
        score, edges, options = call
        operands = Operands(*parts)
        by_target = segments(edges.on_devices, "targets", edges.by_target, operands.source_rows.device)
        out, log_totals = attention.forward(score, by_target, operands, options)
        ctx.call = call
        ctx.save_for_backward(out, log_totals, *parts)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        score, edges, options = ctx.call
        out, log_totals, *parts = ctx.saved_tensors
        by_target = segments(edges.on_devices, "targets", edges.by_target, out.device)
        by_source = segments(edges.on_devices, "sources", edges.by_source, out.device)
        gradients = attention.backward(
            score, (by_target, by_source), Operands(*parts), options, (out, log_totals), upstream.contiguous()
        )
        return None, *gradients


class Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Any, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        rows = segments(matrix.on_devices, "rows", matrix.rows, dense.device)
        return product.multiply(rows, dense, matrix.dropout, matrix.seed).to(dense.dtype, copy=True)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor]:
        matrix = ctx.matrix
        columns = segments(matrix.on_devices, "columns", matrix.columns, upstream.device)
        return None, product.multiply(columns, upstream, matrix.dropout, matrix.seed, transposed=True)


class PairProducts(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, firsts: Tensor, seconds: Tensor) -> Tensor:
        ctx.save_for_backward(rows, firsts, seconds)
        return product.pair_products(rows, firsts, seconds)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None]:
        rows, firsts, seconds = ctx.saved_tensors
        # Each end of a pair gathers from the other.
        ends = torch.cat([firsts, seconds])
        other_ends = torch.cat([seconds, firsts])
        both_ways = product.grouped(ends, other_ends, upstream.repeat(2), len(rows))
        return product.multiply(both_ways, rows), None, None
