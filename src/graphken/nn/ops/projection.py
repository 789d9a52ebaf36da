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
    if isinstance(x, Tensor) and _is_dense_on_cpu(x):
        rows, terms = _Projection.apply(x, weight, bias, _block_diagonal(vectors, heads, weight))
        return _by_head(rows, terms.T if vectors else None, heads)
    if not isinstance(x, Tensor) and vectors and bias is None:  # A second, thin product spares two wide gradients.
        terms = x @ (weight @ _block_diagonal(vectors, heads, weight).T)
        return _by_head(x @ weight, terms, heads)
    rows = x @ weight
    if bias is not None:
        rows = rows + bias
    return with_terms(rows, heads, *vectors)


def with_terms(rows: Tensor, heads: int, *vectors: Tensor) -> tuple[Tensor, ...]:
    """The same, from rows that are already mapped."""
    terms = (_block_diagonal(vectors, heads, rows) @ rows.T).T if vectors else None
    return _by_head(rows, terms, heads)


def _is_dense_on_cpu(x: Tensor) -> bool:
    """Under autocast, torch must choose the product's number type."""
    return x.layout == torch.strided and devices.has_cpu_kernel(x) and not torch.is_autocast_enabled("cpu")


def _by_head(rows: Tensor, terms: Tensor | None, heads: int) -> tuple[Tensor, ...]:
    """From rows of (nodes, heads x width) and terms of (nodes, vectors x heads) to what `project` returns."""
    terms_by_vector = () if terms is None else terms.split(heads, 1)
    return rows.unflatten(1, (heads, -1)), *terms_by_vector


def _block_diagonal(vectors: tuple[Tensor, ...], heads: int, like: Tensor) -> Tensor:
    """A row per vector and head, zero outside that head. A thin product with it needs no large temporary."""
    if not vectors:
        return like.new_zeros(0, like.shape[1])
    stacked = torch.stack([vector.reshape(1, heads, -1) for vector in vectors])
    same_head = torch.eye(heads, dtype=stacked.dtype, device=stacked.device)
    blocks = stacked * same_head[..., None]  # (vectors, heads, heads, width)
    return blocks.flatten(2).flatten(0, 1)


class _Projection(torch.autograd.Function):
    """Autograd would make a nodes x width gradient for the terms and add it to that of the rows. This does not."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, diagonal: Tensor) -> tuple[Tensor, Tensor]:
        rows = product(x, weight)
        if bias is not None:
            rows.add_(bias)
        ctx.save_for_backward(x, weight, bias, diagonal)
        return rows, diagonal @ rows.T

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, to_rows: Tensor, to_terms: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, bias, diagonal = ctx.saved_tensors
        to_terms = to_terms.contiguous()
        terms_by_input = to_terms @ x

        to_x = None
        if ctx.needs_input_grad[0]:
            to_x = product(to_rows, weight.T).addmm_(to_terms.T, diagonal @ weight.T)
        to_weight = product(x.T, to_rows).addmm_(terms_by_input.T, diagonal)
        to_diagonal = terms_by_input @ weight
        to_bias = None
        if bias is not None:
            to_bias = to_rows.sum(0) + to_terms.sum(1) @ diagonal
            to_diagonal += torch.outer(to_terms.sum(1), bias)
        return to_x, to_weight, to_bias, to_diagonal
