import warnings
from typing import TypeVar

from torch import nn
from torch_geometric import nn as pyg

from graphken.nn.layers.drop_in import unsupported
from graphken.nn.layers.gat_conv import GATConv
from graphken.nn.layers.gatv2_conv import GATv2Conv
from graphken.nn.layers.supergat_conv import SuperGATConv

Model = TypeVar("Model", bound=nn.Module)
FUSED = {pyg.GATConv: GATConv, pyg.GATv2Conv: GATv2Conv, pyg.SuperGATConv: SuperGATConv}


def accelerate(model: Model) -> Model:
    """Move a model's PyG attention layers onto the fused kernels, in place, and return it.

    Parameters stay the same objects, so an optimiser keeps working. A layer that cannot move is left as it is,
    and named in a warning.

    Parameters
    ----------
    model : torch.nn.Module
        Any model, or a single layer. Its `GATConv`, `GATv2Conv` and `SuperGATConv` layers move.

    Returns
    -------
    torch.nn.Module
        The same object.

    Examples
    --------
    >>> import graphken as gk
    >>> from torch_geometric.nn import GAT
    >>> model = gk.nn.accelerate(GAT(16, 32, num_layers=2, heads=4))
    >>> isinstance(model.convs[0], gk.nn.GATConv)
    True
    """
    for name, layer in model.named_modules():
        is_attention = isinstance(layer, tuple(FUSED))
        is_fused = isinstance(layer, tuple(FUSED.values()))
        if not is_attention or is_fused:
            continue
        if obstacles := _obstacles(layer):
            message = f"Left {name or 'the layer'} on PyG: {', '.join(obstacles)} is not supported."
            warnings.warn(message, stacklevel=2)
        else:
            layer.__class__ = FUSED[type(layer)]
    return model


def _obstacles(layer: nn.Module) -> list[str]:
    """What keeps one of PyG's attention layers from moving."""
    if type(layer) not in FUSED:
        return [f"the subclass {type(layer).__name__}"]
    return unsupported(layer)
