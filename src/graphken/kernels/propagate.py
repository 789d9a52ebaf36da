"""Repeated products with one sparse matrix, by whichever of SciPy and our kernel finishes first."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

WORTH_LOADING_NUMBA = 4e9  # multiplications; SciPy does this many in the time that Numba takes to start


def multiplier(matrix: Any, columns_in_all: int) -> Callable[[np.ndarray], np.ndarray]:
    """dense -> matrix @ dense, for a caller that will multiply about `columns_in_all` columns."""
    if matrix.nnz * columns_in_all < WORTH_LOADING_NUMBA:
        return matrix.__matmul__
    from graphken.kernels.product import multiply
    from graphken.kernels.rows import rows_of_matrix

    return partial(multiply, rows_of_matrix(matrix.tocsr()))
