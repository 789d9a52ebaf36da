"""The steps of spherical k-means, on rows of unit length."""

import numpy as np
from scipy import sparse

CANDIDATES = 2000  # points among which new centres are drawn


def sums_by(groups: np.ndarray, points: np.ndarray, count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The sum of the points in each of `count` groups."""
    if len(groups) and not 0 <= groups.min() <= groups.max() < count:  # SciPy would write outside its array.
        raise IndexError(f"groups must be below {count}")
    if weights is None:
        weights = np.ones(len(groups), np.float32)
    membership = sparse.csc_array((weights, groups, np.arange(len(groups) + 1)), (count, len(groups)))
    return membership @ points


def with_free_centres(points: np.ndarray, seeds: np.ndarray, free: int, rng: np.random.Generator) -> np.ndarray:
    """k-means++: each new centre is drawn in proportion to its distance from the centres so far."""
    candidates = points[rng.choice(len(points), min(len(points), CANDIDATES), replace=False)]
    distances = 1 - (seeds @ candidates.T).max(axis=0)
    centres = list(seeds)
    for draw in rng.random(free):
        cumulative = np.cumsum(distances.clip(min=1e-6), dtype=float)
        centres.append(candidates[np.searchsorted(cumulative, draw * cumulative[-1])])
        distances = np.minimum(distances, 1 - candidates @ centres[-1])
    return np.array(centres)
