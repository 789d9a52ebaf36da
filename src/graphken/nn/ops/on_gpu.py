"""The Triton kernels as differentiable torch functions."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphken.kernels.edge_scores import Operands, Options
from graphken.kernels.gpu import attention, product
from graphken.kernels.gpu.segments import Segments
from graphken.kernels.rows import Rows


def segments(cache: dict[Any, Any], side: str, rows: Rows, device: torch.device) -> Segments:
    if (side, device) not in cache:
        with torch.inference_mode(False):  # They may be used in training later.
            cache[side, device] = Segments.on(rows, device)
    return cache[side, device]


def attend(score: str, operands: Operands, edges: Any, options: Options) -> Tensor:
    rows, (_, heads, width) = edges.by_target, operands.source_rows.shape
    counts = rows.other_count, len(rows.starts) - 1, -1 if rows.edge_ids is None else len(rows.edge_ids)
    expected = [*(shape for count in counts for shape in ((count, heads, width), (count, heads))), (1, heads, width)]
    for name, part, shape in zip(Operands._fields, operands, expected, strict=True):
        if part is not None and (part.shape != shape or part.device != operands.source_rows.device):
            raise ValueError(f"{name} has shape {tuple(part.shape)} on {part.device}, not {shape} beside the rows")
    out = _Attention.apply((score, edges, options), *(None if part is None else part.contiguous() for part in operands))
    return out.to(operands.source_rows.dtype)


class _Attention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, setting: Any, *parts: Any) -> Tensor:
        score, edges, options = ctx.setting = setting
        by_target = segments(edges.on_devices, "targets", edges.by_target, parts[0].device)
        out, log_totals = attention.forward(score, by_target, Operands(*parts), options)
        ctx.save_for_backward(out, log_totals, *parts)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        (score, edges, options), (out, log_totals, *parts) = ctx.setting, ctx.saved_tensors
        by_target = segments(edges.on_devices, "targets", edges.by_target, out.device)
        sides = by_target, segments(edges.on_devices, "sources", edges.by_source, out.device)
        return None, *attention.backward(
            score, sides, Operands(*parts), options, (out, log_totals), upstream.contiguous()
        )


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
        both = product.grouped(
            torch.cat([firsts, seconds]), torch.cat([seconds, firsts]), upstream.repeat(2), len(rows)
        )
        return product.multiply(both, rows), None, None
