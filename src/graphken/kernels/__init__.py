"""Numba kernels on plain arrays. Importing one of these modules loads Numba; none loads torch."""
