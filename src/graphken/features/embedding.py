"""Turn features into points on a sphere, where the cosine says how alike two items are. No labels are used.

Functions that take `learned` fill it on first use and follow it afterwards.
"""

from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.method import State
from graphken.features.scaling import waves
from graphken.kernels.propagate import multiplier

NARROW = 32  # With fewer columns than this, direction alone says too little.
EXACT_UP_TO = 1024  # columns; up to here the whole covariance is quicker than a randomised SVD
WAVES = 128
POWER_STEPS = 3
BLOCK_CELLS = 2**23


def unit(points: np.ndarray) -> np.ndarray:
    return points / np.sqrt(np.einsum("ij,ij->i", points, points)).clip(1e-6)[:, None]


def centred(points: np.ndarray, learned: State) -> np.ndarray:
    """Rows of unit length about their mean."""
    if "centre" not in learned:
        learned["centre"] = points.mean(0, dtype=float).astype(np.float32)
    return unit(points - learned["centre"])


def axes_of(covariance: np.ndarray, count: int, whitening: float = 0.0) -> np.ndarray:
    """The leading principal axes. `whitening` runs from 0, none, to 1, which gives all axes equal variance."""
    variances, axes = np.linalg.eigh(covariance)
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    relative = (variances / max(variances[0], 1e-30)).clip(1e-3)  # The floor keeps rounding noise small.
    return (axes * relative ** (-whitening / 2)).astype(np.float32)


def reduced(block: Any, width: int, learned: State) -> np.ndarray:
    """A block of features as centred unit rows of at most `width` columns, the most varied first."""
    if not sparse.issparse(block) and block.shape[1] < NARROW:
        block = waves(block, WAVES, learned)
    if "basis" not in learned:
        exact = block.shape[1] <= EXACT_UP_TO or not sparse.issparse(block)
        learned["basis"] = axes_of(_covariance(block), width) if exact else _randomised_axes(block, width)
    if sparse.issparse(block) and block.nnz < 0.05 * block.shape[0] * block.shape[1]:
        return centred(multiplier(block, width)(learned["basis"]), learned)
    return centred(np.vstack([rows @ learned["basis"] for rows in _dense_blocks(block)]), learned)


def compact(points: np.ndarray, width: int, whitening: float, learned: State) -> np.ndarray:
    """Fewer columns, partly whitened, so that the largest clusters do not hide the differences of the rest."""
    points = centred(points, learned)
    if "axes" not in learned:
        learned["mean"] = points.mean(0, dtype=float).astype(np.float32)
        learned["axes"] = axes_of(_covariance(points), width, whitening)
    return unit(points @ learned["axes"] - learned["mean"] @ learned["axes"])


def _dense_blocks(block: Any) -> Any:
    step = max(1, BLOCK_CELLS // block.shape[1])
    for start in range(0, block.shape[0], step):
        rows = block[start : start + step]
        yield rows.toarray() if sparse.issparse(rows) else rows


def _covariance(block: Any) -> np.ndarray:
    mean = np.asarray(block.sum(0, dtype=float)) / block.shape[0]
    return sum(rows.T @ rows for rows in _dense_blocks(block)) / block.shape[0] - np.outer(mean, mean)


def _randomised_axes(block: Any, width: int) -> np.ndarray:
    sketch = width + 16
    forward, backward = (multiplier(matrix, 2 * POWER_STEPS * sketch) for matrix in (block, block.T))
    basis = np.random.default_rng(0).standard_normal((block.shape[1], sketch), np.float32)
    for _ in range(POWER_STEPS):
        image = forward(basis)
        basis = backward(image - image.mean(0))
        # Orthonormal through the small Gram matrix, which is many times quicker than a QR of the tall one.
        lengths, axes = np.linalg.eigh(np.matmul(basis.T, basis, dtype=float))
        real = lengths >= lengths[-1] * 1e-10
        basis = basis @ (axes[:, real] / np.sqrt(lengths[real].clip(1e-30))).astype(np.float32)
    return basis @ axes_of(_covariance(forward(basis)), width)
