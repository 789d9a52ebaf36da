"""Put features on a common scale. Each function fills `learned` on first use and follows it afterwards."""

from typing import Any

import numpy as np
from scipy import sparse

SMALLEST_DEVIATION = 0.02


def standardised(values: np.ndarray, learned: dict[str, Any]) -> np.ndarray:
    """Centred columns free of units and long tails. A missing value becomes the median, plus a column that says so."""
    missing = np.isnan(values)
    if not learned:
        sample = np.ascontiguousarray(values[:: max(1, len(values) // 20_000)].T)
        learned["median"], learned["spread"] = np.array([_median_and_spread(column) for column in sample]).T
        learned["gaps"] = np.flatnonzero(missing.any(0))
    tamed = np.arcsinh(((values - learned["median"]) / learned["spread"]).clip(-1e30, 1e30), dtype=np.float32)
    tamed[missing] = 0
    if len(learned["gaps"]):
        tamed = np.hstack([tamed, missing[:, learned["gaps"]]], dtype=np.float32)
    if "mean" not in learned:
        # A sixth of the range, where that is larger, keeps a rare value from dwarfing all other columns.
        scale = np.maximum(tamed.std(0, dtype=float), np.ptp(tamed, axis=0) / 6)
        learned["mean"] = tamed.mean(0, dtype=float).astype(np.float32)
        learned["scale"] = (np.where(scale > 0, scale, 1) * np.sqrt(tamed.shape[1])).astype(np.float32)
    return (tamed - learned["mean"]) / learned["scale"]


def _median_and_spread(column: np.ndarray) -> tuple[float, float]:
    column = column[~np.isnan(column)]
    median = np.median(column) if len(column) else 0.0
    distances = np.abs(column[column != median] - median)
    return median, 2 * np.median(distances) if len(distances) else 1.0


def z_scores(values: np.ndarray, learned: dict[str, Any]) -> np.ndarray:
    """For columns that have no gaps and no long tails."""
    if "deviation" not in learned:
        learned["mean"] = values.mean(0, dtype=float).astype(np.float32)
        learned["deviation"] = values.std(0, dtype=float).clip(SMALLEST_DEVIATION).astype(np.float32)
    return (values - learned["mean"]) / learned["deviation"]


def waves(columns: np.ndarray, count: int, learned: dict[str, Any]) -> np.ndarray:
    """Random Fourier features: cosines between these fall off with the distance between the original rows."""
    if "frequencies" not in learned:
        learned["frequencies"] = np.random.default_rng(0).standard_normal((columns.shape[1], count // 2), np.float32)
    phases, found = columns @ learned["frequencies"], np.empty((len(columns), count), np.float32)
    np.cos(phases, out=found[:, : count // 2])
    np.sin(phases, out=found[:, count // 2 :])
    return found


def tf_idf(counts: sparse.csr_array, learned: dict[str, Any]) -> sparse.csr_array:
    """Rows of unit length, in which rare columns weigh more and repeats count less than in full."""
    weighted = sparse.csr_array(counts, dtype=np.float32, copy=True)
    weighted.sum_duplicates()
    weighted.eliminate_zeros()
    if "idf" not in learned:
        holders = np.bincount(weighted.indices, minlength=counts.shape[1])
        learned["idf"] = np.log((1 + counts.shape[0]) / (1 + holders)).astype(np.float32) + 1
    size = np.abs(weighted.data)
    weighted.data = np.copysign(np.minimum(size, 1 + np.log(np.maximum(size, 1))), weighted.data)
    weighted.data *= learned["idf"][weighted.indices]
    lengths = np.sqrt(weighted.multiply(weighted).sum(1)).clip(1e-30)
    weighted.data /= np.repeat(lengths, np.diff(weighted.indptr))
    return weighted
