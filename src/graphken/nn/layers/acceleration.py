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
    """
    for name, layer in model.named_modules():
        if isinstance(layer, tuple(FUSED)) and not isinstance(layer, tuple(FUSED.values())):
            reasons = unsupported(layer) if type(layer) in FUSED else [f"the subclass {type(layer).__name__}"]
            if reasons:
                warnings.warn(
                    f"Left {name or 'the layer'} on PyG: {', '.join(reasons)} is not supported.", stacklevel=2
                )
            else:
                layer.__class__ = FUSED[type(layer)]
    return model
