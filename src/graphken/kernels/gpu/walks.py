"""A walk's step on a GPU. The rows being averaged stay there, and each block of edges visits."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphken.kernels.gpu.plain_product import plain_product
from graphken.kernels.rows import rows_of_matrix
from graphken.runtime import devices, sweeps, workspace

UPLOAD_ROWS = 2**16  # copied at a time, so that an array in a file is never read whole


def uploaded(array: np.ndarray) -> Tensor:
    out = torch.empty(array.shape, dtype=getattr(torch, str(array.dtype)), device=devices.name())
    for block in sweeps.blocks(len(array), UPLOAD_ROWS):
        out[block] = torch.tensor(workspace.read(array, block), device=out.device)
    return out


def product(edges: sparse.csr_array, dense: Tensor) -> np.ndarray:
    rows = rows_of_matrix(edges)
    if not devices.has_triton_kernel(dense):
        return plain_product(rows, dense).numpy(force=True)
    from graphken.kernels.gpu.product import multiply
    from graphken.kernels.gpu.segments import Segments

    return multiply(Segments.on(rows, dense.device), dense).numpy(force=True)
