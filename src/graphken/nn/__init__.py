"""Torch layers on fused CPU kernels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphken.nn.layers.acceleration import accelerate as accelerate
    from graphken.nn.layers.gat_conv import GATConv as GATConv
    from graphken.nn.layers.gatv2_conv import GATv2Conv as GATv2Conv
    from graphken.nn.layers.oodgat_conv import OODGATConv as OODGATConv
    from graphken.nn.layers.supergat_conv import SuperGATConv as SuperGATConv

# Names load on first use, because importing PyG takes seconds and not every layer needs it.
_HOMES = {
    "GATConv": "layers.gat_conv",
    "GATv2Conv": "layers.gatv2_conv",
    "OODGATConv": "layers.oodgat_conv",
    "SuperGATConv": "layers.supergat_conv",
    "accelerate": "layers.acceleration",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'graphken.nn' has no attribute {name!r}")
    return getattr(import_module(f"graphken.nn.{_HOMES[name]}"), name)
