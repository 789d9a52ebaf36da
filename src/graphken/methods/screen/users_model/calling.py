"""Run a user's model on their PyG graphs."""

import inspect
from typing import Any

import torch
from torch_geometric.data import Batch

from graphken.errors import InputError, listing
from graphken.runtime import devices


def batch_of(graphs: list[Any]) -> Any:
    """It holds the attributes that all the graphs have, since new graphs often lack a y."""
    shared = set.intersection(*(set(graph.keys()) for graph in graphs))
    try:
        with torch.device(graphs[0].edge_index.device if "edge_index" in shared else "cpu"):
            batch = Batch.from_data_list(graphs, exclude_keys=list(set(graphs[0].keys()) - shared))
        return batch.to(devices.name())
    except (KeyError, RuntimeError, TypeError) as error:
        raise InputError(
            f"These graphs cannot be put in one batch ({error}). Give them all the same features."
        ) from error


def call_by_names(model: Any, batch: Any) -> Any:
    """forward(data), or a forward whose arguments are named as the batch's attributes are."""
    parameters = [
        parameter
        for parameter in inspect.signature(model.forward).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    names = [parameter.name for parameter in parameters]
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    if len(required) == 1 and (required[0] == "batch" or required[0] not in batch):
        return model(batch)
    if not names and hasattr(model, "signature"):  # PyG's Sequential
        return model(*(getattr(batch, name, None) for name in model.signature.param_dict))
    if absent := [name for name in required if not hasattr(batch, name)]:
        raise InputError(
            f"The model's forward takes {listing(absent)}, which the graphs do not have. "
            "Say how to run it: call=lambda model, batch: model(batch.x, batch.edge_index, batch.batch)."
        )
    return model(**{name: getattr(batch, name) for name in names if name in required or name in batch})
