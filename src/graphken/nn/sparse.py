"""A constant sparse matrix that multiplies tensors: sparse features, or a normalised adjacency."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from graphken.kernels.product import multiply
from graphken.kernels.rows import Rows, rows_of_matrix


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    rows: Rows
    columns: Rows
    dropout: float = 0.0
    seed: int = 0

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
        return _Product.apply(self, dense)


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
