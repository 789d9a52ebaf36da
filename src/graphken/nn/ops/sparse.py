"""A constant sparse matrix that multiplies tensors: sparse features, or a normalised adjacency."""

from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphken.kernels.gpu.plain_product import plain_product
from graphken.kernels.product import multiply
from graphken.kernels.rows import Rows, rows_of_matrix
from graphken.runtime import devices


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    rows: Rows
    columns: Rows  # the transpose, for the backward pass
    dropout: float = 0.0  # on the entries, drawn during each product
    seed: int = 0
    on_devices: dict[Any, Any] = field(default_factory=dict, repr=False)  # the copies that `on_gpu` has made

    @classmethod
    def of(cls, matrix: Any) -> "SparseMatrix":
        """From a SciPy matrix."""
        return cls(rows_of_matrix(matrix.tocsr()), rows_of_matrix(matrix.T.tocsr()))

    @property
    def shape(self) -> tuple[int, int]:
        return self.columns.other_count, self.rows.other_count

    def dropped(self, rate: float, seed: int) -> "SparseMatrix":
        return replace(self, dropout=rate, seed=seed)

    def __matmul__(self, dense: Tensor) -> Tensor:
        if devices.has_cpu_kernel(dense):
            return _Product.apply(self, dense)
        if len(dense) != self.shape[1]:
            raise ValueError(f"expected {self.shape[1]} rows, not {len(dense)}")
        if devices.has_triton_kernel(dense):
            from graphken.nn.ops.on_gpu import Product

            return Product.apply(self, dense)
        return plain_product(self.rows, dense, self.dropout)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        return torch.from_numpy(multiply(matrix.rows, dense.detach().numpy(), matrix.dropout, matrix.seed))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[None, Tensor]:
        matrix = ctx.matrix
        gradient = multiply(matrix.columns, upstream.numpy(), matrix.dropout, matrix.seed, transposed=True)
        return None, torch.from_numpy(gradient)


Features = Tensor | SparseMatrix
