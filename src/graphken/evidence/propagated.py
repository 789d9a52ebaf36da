"""Scores that are averaged over a graph's edges."""

import numpy as np
from scipy import sparse


def gnnsafe(energy: np.ndarray, adjacency: sparse.csr_array, steps: int = 2, keep: float = 0.5) -> np.ndarray:
    """Mix each node's energy with its neighbours' mean (Wu et al., ICLR 2023). An isolated node keeps its own."""
    degrees = adjacency.sum(1)
    for _ in range(steps):
        around = np.divide(adjacency @ energy, degrees, out=energy.astype(float), where=degrees > 0)
        energy = keep * energy + (1 - keep) * around
    return energy
