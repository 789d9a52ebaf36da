"""Spherical k-means, on rows of unit length."""

import numpy as np
from scipy import sparse


def sums_by(groups: np.ndarray, points: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    if len(groups) and not 0 <= groups.min() <= groups.max() < count:  # SciPy would write outside its array.
        raise IndexError(f"groups must be below {count}")
    weights = np.ones(len(groups), np.float32) if weights is None else weights
    return sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (count, len(groups))) @ points


def with_free_centres(points: np.ndarray, seeds: np.ndarray, free: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++: each new centre is drawn in proportion to its distance from the centres so far."""
    candidates = points[rng.choice(len(points), min(len(points), 2000), replace=False)]
    distances, centres = 1 - (seeds @ candidates.T).max(0), list(seeds)
    for draw in rng.random(free):
        ladder = np.cumsum(distances.clip(1e-6), dtype=float)
        centres.append(candidates[np.searchsorted(ladder, draw * ladder[-1])])
        distances = np.minimum(distances, 1 - candidates @ centres[-1])
    return np.array(centres)
