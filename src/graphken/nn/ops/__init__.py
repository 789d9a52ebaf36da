"""Differentiable functions on the kernels, and the forms of a graph that they take."""
