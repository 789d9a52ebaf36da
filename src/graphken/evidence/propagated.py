"""Scores that are averaged over a graph's edges."""

import numpy as np
from scipy import sparse

STEPS = 2
KEEP = 0.5  # the share of its own energy that a node keeps in each step


def gnnsafe(energy: np.ndarray, adjacency: sparse.csr_array, steps: int = STEPS, keep: float = KEEP) -> np.ndarray:
    """Mix each node's energy with its neighbours' mean (Wu et al., ICLR 2023). An isolated node keeps its own."""
    degrees = adjacency.sum(axis=1)
    for _ in range(steps):
        neighbour_mean = np.divide(adjacency @ energy, degrees, out=energy.astype(float), where=degrees > 0)
        energy = keep * energy + (1 - keep) * neighbour_mean
    return energy
