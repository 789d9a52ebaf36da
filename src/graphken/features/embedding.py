"""Turn features into points on a sphere, where the cosine says how alike two items are. No labels are used."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphken.arrays import Matrix, Vector
from graphken.features.fourier import FourierFeatures
from graphken.kernels.propagate import multiplier

NARROW = 32  # With fewer columns than this, direction alone says too little, so Fourier features stand in.
FOURIER_FEATURES = 128
EXACT_UP_TO = 1024  # columns; up to here the whole covariance is quicker than a randomised SVD
POWER_STEPS = 3  # of the randomised SVD
OVERSAMPLING = 16  # its spare columns
SMALLEST_VARIANCE = 1e-3  # of the largest; whitening would otherwise blow up rounding noise
SPARSE_BELOW = 0.05  # the share of filled cells under which a sparse product beats a dense one
BLOCK_CELLS = 2**23  # made dense at once


def unit(points: np.ndarray) -> np.ndarray:
    """The rows scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    return points / lengths.clip(min=1e-6)[:, None]


def axes_of(covariance: np.ndarray, count: int, whitening: float = 0.0) -> np.ndarray:
    """The leading principal axes. `whitening` runs from 0, none, to 1, which gives all axes equal variance."""
    variances, axes = np.linalg.eigh(covariance)
    variances = variances[::-1][:count]
    axes = axes[:, ::-1][:, :count]
    relative = (variances / max(variances[0], 1e-30)).clip(min=SMALLEST_VARIANCE)
    return (axes * relative ** (-whitening / 2)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Centring:
    """Rows of unit length about their mean."""

    centre: Vector

    @classmethod
    def fit(cls, points: np.ndarray) -> Self:
        return cls(points.mean(axis=0, dtype=float).astype(np.float32))

    def transform(self, points: np.ndarray) -> np.ndarray:
        return unit(points - self.centre)


@dataclass(frozen=True, eq=False)
class Reduction:
    """A dense or sparse block of features as centred unit rows of its leading principal components."""

    fourier: FourierFeatures | None  # of a narrow block
    basis: Matrix
    centring: Centring

    @classmethod
    def fit_transform(cls, block: Any, width: int) -> tuple[Self, np.ndarray]:
        """The reduction to at most `width` columns, and the reduced block."""
        fourier = None
        if not sparse.issparse(block) and block.shape[1] < NARROW:
            fourier = FourierFeatures.draw(block.shape[1], FOURIER_FEATURES)
            block = fourier.transform(block)
        if sparse.issparse(block) and block.shape[1] > EXACT_UP_TO:
            basis = _randomised_axes(block, width)
        else:
            basis = axes_of(_covariance(block), width)
        projected = _projected(block, basis)
        centring = Centring.fit(projected)
        return cls(fourier, basis, centring), centring.transform(projected)

    def transform(self, block: Any) -> np.ndarray:
        if self.fourier is not None:
            block = self.fourier.transform(block)
        return self.centring.transform(_projected(block, self.basis))


@dataclass(frozen=True, eq=False)
class Compaction:
    """Fewer columns, partly whitened, so that the largest clusters do not hide the differences of the rest."""

    centring: Centring
    mean: Vector  # of the centred unit rows
    axes: Matrix

    @classmethod
    def fit_transform(cls, points: np.ndarray, width: int, whitening: float) -> tuple[Self, np.ndarray]:
        centring = Centring.fit(points)
        centred = centring.transform(points)
        mean = centred.mean(axis=0, dtype=float).astype(np.float32)
        compaction = cls(centring, mean, axes_of(_covariance(centred), width, whitening))
        return compaction, compaction._rotated(centred)

    def transform(self, points: np.ndarray) -> np.ndarray:
        return self._rotated(self.centring.transform(points))

    def _rotated(self, centred: np.ndarray) -> np.ndarray:
        return unit(centred @ self.axes - self.mean @ self.axes)


def _projected(block: Any, basis: np.ndarray) -> np.ndarray:
    if sparse.issparse(block) and block.nnz < SPARSE_BELOW * block.shape[0] * block.shape[1]:
        return multiplier(block, basis.shape[1])(basis)
    return np.vstack([rows @ basis for rows in _dense_blocks(block)])


def _dense_blocks(block: Any) -> Iterator[np.ndarray]:
    step = max(1, BLOCK_CELLS // block.shape[1])
    for start in range(0, block.shape[0], step):
        rows = block[start : start + step]
        yield rows.toarray() if sparse.issparse(rows) else rows


def _covariance(block: Any) -> np.ndarray:
    row_count = block.shape[0]
    mean = np.asarray(block.sum(axis=0, dtype=float)) / row_count
    scatter = sum(rows.T @ rows for rows in _dense_blocks(block))
    return scatter / row_count - np.outer(mean, mean)


def _randomised_axes(block: Any, width: int) -> np.ndarray:
    """Principal axes by subspace iteration (Halko et al., 2011)."""
    sketch = width + OVERSAMPLING
    columns_in_all = 2 * POWER_STEPS * sketch
    forward = multiplier(block, columns_in_all)
    backward = multiplier(block.T, columns_in_all)
    basis = np.random.default_rng(0).standard_normal((block.shape[1], sketch), np.float32)
    for _ in range(POWER_STEPS):
        image = forward(basis)
        basis = _orthonormal(backward(image - image.mean(axis=0)))
    return basis @ axes_of(_covariance(forward(basis)), width)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Through the small Gram matrix, which is many times quicker than a QR decomposition of the tall one."""
    squared_lengths, axes = np.linalg.eigh(np.matmul(columns.T, columns, dtype=float))
    above_rounding = squared_lengths >= squared_lengths[-1] * 1e-10
    lengths = np.sqrt(squared_lengths[above_rounding].clip(min=1e-30))
    return columns @ (axes[:, above_rounding] / lengths).astype(np.float32)
