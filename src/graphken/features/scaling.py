"""Put features on a common scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from graphken.arrays import Integers, Vector

SMALLEST_DEVIATION = 0.02  # so that a column which hardly varies is not blown up
ROWS_FOR_MEDIANS = 20_000
DEVIATIONS_IN_RANGE = 6  # A column's range spans at most this many, or one rare value would dwarf all other columns.
LARGEST_VALUE = 1e30  # within float32


@dataclass(frozen=True, eq=False)
class RobustScaler:
    """Centred columns free of units and long tails, in rows that are about 1 long.

    A missing value becomes the median, and each column that had gaps at fitting gains one that marks them.
    """

    median: Vector
    spread: Vector
    gaps: Integers  # the columns that had gaps
    mean: Vector
    scale: Vector

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        step = max(1, len(values) // ROWS_FOR_MEDIANS)
        columns = np.ascontiguousarray(values[::step].T)
        median, spread = np.array([_median_and_spread(column) for column in columns]).T
        gaps = np.flatnonzero(np.isnan(values).any(axis=0))
        tamed = _tamed(values, median, spread, gaps)
        deviation = np.maximum(tamed.std(axis=0, dtype=float), np.ptp(tamed, axis=0) / DEVIATIONS_IN_RANGE)
        scale = np.where(deviation > 0, deviation, 1) * np.sqrt(tamed.shape[1])
        mean = tamed.mean(axis=0, dtype=float)
        return cls(median, spread, gaps, mean.astype(np.float32), scale.astype(np.float32))

    def transform(self, values: np.ndarray) -> np.ndarray:
        scaled = _tamed(values, self.median, self.spread, self.gaps)
        scaled -= self.mean
        scaled /= self.scale
        return scaled


def _median_and_spread(column: np.ndarray) -> tuple[float, float]:
    """The spread leaves out values equal to the median, so that a column of mostly zeros still has one."""
    column = column[~np.isnan(column)]
    median = np.median(column) if len(column) else 0.0
    distances = np.abs(column[column != median] - median)
    spread = 2 * np.median(distances) if len(distances) else 1.0
    return median, spread


def _tamed(values: np.ndarray, median: np.ndarray, spread: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """The inverse hyperbolic sine is linear near the median and logarithmic in the tails."""
    missing = np.isnan(values)
    relative = values - median
    relative /= spread
    tamed = np.arcsinh(relative.clip(-LARGEST_VALUE, LARGEST_VALUE, out=relative), dtype=np.float32)
    tamed[missing] = 0
    if not len(gaps):
        return tamed
    return np.hstack([tamed, missing[:, gaps]], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class ZScores:
    """For columns without gaps or long tails."""

    mean: Vector
    deviation: Vector

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        return cls(
            mean=values.mean(axis=0, dtype=float).astype(np.float32),
            deviation=values.std(axis=0, dtype=float).clip(min=SMALLEST_DEVIATION).astype(np.float32),
        )

    def transform(self, values: np.ndarray) -> np.ndarray:
        return (values - self.mean) / self.deviation


@dataclass(frozen=True, eq=False)
class TfIdf:
    """Counts as sparse rows of unit length, in which rare columns weigh more and repeats count less than in full."""

    idf: Vector

    @classmethod
    def fit(cls, counts: Any) -> Self:
        entries = _entries(counts)
        row_count, column_count = entries.shape
        holders = np.bincount(entries.indices, minlength=column_count)
        return cls(np.log((1 + row_count) / (1 + holders)).astype(np.float32) + 1)

    def transform(self, counts: Any) -> sparse.csr_array:
        weighted = _entries(counts)
        size = np.abs(weighted.data)
        sublinear = np.minimum(size, 1 + np.log(np.maximum(size, 1)))
        weighted.data = np.copysign(sublinear, weighted.data) * self.idf[weighted.indices]
        lengths = np.sqrt(weighted.multiply(weighted).sum(axis=1)).clip(min=1e-30)
        weighted.data /= np.repeat(lengths, np.diff(weighted.indptr))
        return weighted


def _entries(counts: Any) -> sparse.csr_array:
    """A copy with one entry for each count that is not zero."""
    entries = sparse.csr_array(counts, dtype=np.float32, copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return entries
