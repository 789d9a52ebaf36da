"""Torch layers on fused CPU kernels."""

from graphken.nn.oodgat_conv import OODGATConv

__all__ = ["OODGATConv"]
