"""Normalised forms of an adjacency matrix."""

import numpy as np
from scipy import sparse


def with_loops(adjacency: sparse.csr_array) -> sparse.csr_array:
    """A self-loop weighs as a typical edge, so that the unit of the weights does not matter."""
    typical = np.median(adjacency.data) if adjacency.nnz else np.float32(1)
    return (adjacency / typical + sparse.eye_array(adjacency.shape[0], dtype=np.float32)).tocsr().astype(np.float32)


def row_normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Multiplying by this takes the mean over each node's neighbours."""
    return _scaled(adjacency, 1 / adjacency.sum(1).clip(1e-30), np.ones(adjacency.shape[1]))


def symmetrically_normalised(adjacency: sparse.csr_array) -> sparse.csr_array:
    scale = adjacency.sum(1).clip(1e-30) ** -0.5
    return _scaled(adjacency, scale, scale)


def _scaled(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    values = matrix.data * np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return sparse.csr_array((values.astype(np.float32), matrix.indices, matrix.indptr), matrix.shape)
