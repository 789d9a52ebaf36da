"""Find where a model's embeddings pass, by tracing it on one small batch."""

from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from graphken.errors import InputError, listing
from graphken.methods.screen.users_model.calling import batch_of
from graphken.methods.screen.users_model.frozen_copy import FrozenCopy
from graphken.methods.screen.users_model.record import Tap, Taps

TRIAL_GRAPHS = 7  # A matrix with this many rows is taken to have one per graph.
CANDIDATE_GRAPHS = 500  # The largest of these are tried, so that rows of nodes and rows of graphs differ in number.
MOST_MODULES_NAMED = 20

Modules = dict[str, nn.Module]


def locate(frozen: FrozenCopy, graphs: list[Any], node_module: str | None, graph_module: str | None) -> Taps:
    """Unless their modules are named, the nodes' embedding leaves the last message-passing layer, and the graphs' is
    the first matrix after that with a row per graph.
    """
    modules = dict(frozen.model.named_modules())
    for option, name in (("node_module", node_module), ("graph_module", graph_module)):
        if name is not None and name not in modules:
            raise InputError(f"{option} is {name!r}, but the model's modules are {_named(modules)}.")

    batch = _trial_batch(graphs)
    matrices = _traced_matrices(frozen, batch)
    per_node = [tap for tap, matrix in matrices.items() if len(matrix) == batch.num_nodes and tap.side == "output"]
    messages = [tap for tap in per_node if isinstance(modules[tap.module], MessagePassing)]
    per_graph = [tap for tap, matrix in matrices.items() if len(matrix) == TRIAL_GRAPHS and matrix.shape[1] > 1]

    if node_module:
        nodes: Tap | None = _last_output_of(node_module, per_node, "node", modules)
    else:
        nodes = next(reversed(messages or per_node), None)
    if graph_module:
        return Taps(nodes, _last_output_of(graph_module, per_graph, "graph", modules))
    if not per_graph:
        raise InputError(f"No module of the model takes or gives a matrix {_remedy('graph', modules)}")
    return Taps(nodes, _readout(matrices, per_graph, messages))


def _trial_batch(graphs: list[Any]) -> Any:
    largest_first = sorted(graphs[:CANDIDATE_GRAPHS], key=lambda graph: -(graph.num_nodes or 0))
    return batch_of([largest_first[number % len(largest_first)] for number in range(TRIAL_GRAPHS)])


def _traced_matrices(frozen: FrozenCopy, batch: Any) -> dict[Tap, Tensor]:
    """Those that require a gradient come of message passing, and not only of descriptors beside the graph."""
    for module in frozen.model.modules():
        if isinstance(module, MessagePassing):
            module.requires_grad_()
    with torch.enable_grad():
        traced = frozen.trace(batch)
    frozen.model.requires_grad_(False)
    return {tap: tensor for tap, tensor in traced.items() if tensor.dim() == 2}


def _readout(matrices: dict[Tap, Tensor], per_graph: list[Tap], messages: list[Tap]) -> Tap:
    order = {tap: number for number, tap in enumerate(matrices)}
    last_message = order[messages[-1]] if messages else -1
    later = [tap for tap in per_graph if order[tap] > last_message]
    if not later:
        return per_graph[-1]
    from_messages = [tap for tap in later if matrices[tap].requires_grad]
    return (from_messages or later)[0]


def _last_output_of(name: str, taps: list[Tap], item: str, modules: Modules) -> Tap:
    outputs = [tap for tap in taps if tap.module == name and tap.side == "output"]
    if not outputs:
        raise InputError(f"The module {name!r} gives no matrix {_remedy(item, modules)}")
    return outputs[-1]


def _remedy(item: str, modules: Modules) -> str:
    return (
        f"with a row per {item}. Name one with {item}_module= (the modules are {_named(modules)}), "
        "or pass ready embeddings to Guard().fit."
    )


def _named(modules: Modules) -> str:
    """The model itself has no name."""
    return listing(filter(None, modules), MOST_MODULES_NAMED)
