"""A layer's linear map together with each head's dot products, which are its attention terms."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphken.nn.ops.linear import product
from graphken.nn.ops.sparse import Features
from graphken.runtime import devices


def project(x: Features, weight: Tensor, bias: Tensor | None, heads: int, *vectors: Tensor) -> tuple[Tensor, ...]:
    """x @ weight + bias as (nodes, heads, width); then, for each vector, its product with each head, (nodes, heads)."""
    if isinstance(x, Tensor) and x.dim() != 2:
        raise ValueError(f"x must have shape (nodes, features), not {tuple(x.shape)}")
    if (
        isinstance(x, Tensor)
        and x.layout == torch.strided
        and devices.has_cpu_kernel(x)
        and not torch.is_autocast_enabled("cpu")
    ):
        rows, terms = _Projection.apply(x, weight, bias, _diagonal(vectors, heads, weight))
        return rows.unflatten(1, (heads, -1)), *(terms.T.split(heads, 1) if vectors else ())
    if not isinstance(x, Tensor) and vectors and bias is None:  # A second, thin product spares two wide gradients.
        terms = x @ (weight @ _diagonal(vectors, heads, weight).T)
        return (x @ weight).unflatten(1, (heads, -1)), *terms.split(heads, 1)
    return with_terms(x @ weight if bias is None else x @ weight + bias, heads, *vectors)


def with_terms(rows: Tensor, heads: int, *vectors: Tensor) -> tuple[Tensor, ...]:
    """The same, from rows that are already mapped."""
    terms = (_diagonal(vectors, heads, rows) @ rows.T).T.split(heads, 1) if vectors else ()
    return rows.unflatten(1, (heads, -1)), *terms


def _diagonal(vectors: tuple[Tensor, ...], heads: int, like: Tensor) -> Tensor:
    """A row per vector and head, zero outside that head. A thin product with it needs no large temporary."""
    if not vectors:
        return like.new_zeros(0, like.shape[1])
    stacked = torch.stack([vector.reshape(1, heads, -1) for vector in vectors])
    return (stacked * torch.eye(heads, dtype=stacked.dtype, device=stacked.device)[..., None]).flatten(2).flatten(0, 1)


class _Projection(torch.autograd.Function):
    """Autograd would make a nodes x width gradient for the terms and add it to that of the rows. This does not."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, diagonal: Tensor) -> tuple[Tensor, Tensor]:
        rows = product(x, weight) if bias is None else product(x, weight).add_(bias)
        ctx.save_for_backward(x, weight, bias, diagonal)
        return rows, diagonal @ rows.T

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_rows: Tensor, to_terms: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, bias, diagonal = ctx.saved_tensors
        to_terms = to_terms.contiguous()
        to_x, to_bias, terms_by_input = None, None, to_terms @ x
        if ctx.needs_input_grad[0]:
            to_x = product(to_rows, weight.T).addmm_(to_terms.T, diagonal @ weight.T)
        to_diagonal = terms_by_input @ weight
        if bias is not None:
            to_bias = to_rows.sum(0) + to_terms.sum(1) @ diagonal
            to_diagonal += torch.outer(to_terms.sum(1), bias)
        return to_x, product(x.T, to_rows).addmm_(terms_by_input.T, diagonal), to_bias, to_diagonal
