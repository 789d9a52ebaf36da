"""Normalised forms of an adjacency matrix."""

import numpy as np
from scipy import sparse

SMALLEST_DEGREE = 1e-30  # Keeps a node without edges from dividing by zero.


def with_loops(adjacency: sparse.csr_array) -> sparse.csr_array:
    """A self-loop weighs as a typical edge, so that the unit of the weights does not matter."""
    typical = np.median(adjacency.data) if adjacency.nnz else np.float32(1)
    loops = sparse.eye_array(adjacency.shape[0], dtype=np.float32)
    return (adjacency / typical + loops).tocsr().astype(np.float32)


def row_normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Multiplying by this takes the mean over each node's neighbours."""
    return _scaled(adjacency, 1 / _degrees(adjacency), np.ones(adjacency.shape[1]))


def symmetrically_normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Each entry divided by the square roots of the degrees of both its ends."""
    scales = _degrees(adjacency) ** -0.5
    return _scaled(adjacency, scales, scales)


def _degrees(adjacency: sparse.csr_array) -> np.ndarray:
    return adjacency.sum(axis=1).clip(min=SMALLEST_DEGREE)


def _scaled(matrix: sparse.csr_array, row_scales: np.ndarray, column_scales: np.ndarray) -> sparse.csr_array:
    values = matrix.data * np.repeat(row_scales, np.diff(matrix.indptr)) * column_scales[matrix.indices]
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
