"""Numba kernels on plain arrays. None imports torch, and `propagate` imports Numba only for large work."""
