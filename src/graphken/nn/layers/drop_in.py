"""What the layers that stand in for PyG's have in common. They inherit its constructors and parameters."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch_geometric.nn import Linear
from torch_geometric.utils import add_self_loops, remove_self_loops

from graphken.kernels.edge_scores import Operands
from graphken.nn.ops import projection
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges, prepared
from graphken.nn.ops.sparse import Features

# The values of PyG's options that the kernels implement.
SUPPORTED = {"aggr": ("add", "sum"), "flow": ("source_to_target",), "decomposed_layers": (1,)}

# Where PyG keeps the hooks that want to see each edge's message.
HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "edge_update")
    for when in ("", "_pre")
]


def unsupported(layer: Any) -> list[str]:
    """The layer's options that the kernels lack, each as name=value."""
    return [
        f"{name}={getattr(layer, name)!r}" for name, values in SUPPORTED.items() if getattr(layer, name) not in values
    ]


class Fused:
    """Comes before PyG's class among a layer's bases."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if refused := unsupported(self):
            raise ValueError(f"graphken's {type(self).__name__} does not support {', '.join(refused)}; PyG's does.")

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        """PyG would write a `propagate` from the source of our `forward`, which never calls it."""


def needs_messages(layer: Any, edge_index: Any) -> bool:
    """Whether the call needs PyG's own path: an explainer or a hook wants per-edge messages, or edges are a matrix."""
    is_edge_list = isinstance(edge_index, Tensor) and edge_index.layout == torch.strided
    if not is_edge_list and not isinstance(edge_index, Edges):
        return True
    return bool(layer.explain) or any(getattr(layer, hooks) for hooks in HOOKS)


def sources_and_targets(x: Any) -> tuple[Any, Any]:
    """The features of both sides. A bipartite graph's come as a pair."""
    if isinstance(x, tuple | list):
        x_source, x_target = x
        return x_source, x_target
    return x, x


def project(layer: Any, linear: Any, x: Features, *vectors: Tensor) -> tuple[Tensor, ...]:
    """`projection.project` for one of a layer's linear modules."""
    if type(linear) is Linear and not (linear._forward_hooks or linear._forward_pre_hooks):
        return projection.project(x, linear.weight.T, linear.bias, layer.heads, *vectors)
    return projection.with_terms(linear(x), layer.heads, *vectors)  # Lazy, hooked or replaced, so it must be called.


class LayerEdges(NamedTuple):
    """The edges of one call, with the layer's self-loops."""

    grouped: Edges
    features: Tensor | None = None
    returned_index: Tensor | None = None  # the list that the attention follows, if the caller wants both


def layer_edges(
    layer: Any, edge_index: Any, edge_attr: Tensor | None, targets: int, sources: int, with_attention: bool
) -> LayerEdges:
    loops = min(targets, sources) if layer.add_self_loops else 0
    if edge_attr is None and not with_attention:
        return LayerEdges(prepared(edge_index, targets, sources, loops))

    # Per-edge inputs and outputs follow PyG's order of edges, so PyG adds the self-loops.
    if layer.add_self_loops:
        edge_index, edge_attr = remove_self_loops(edge_index, edge_attr)
        edge_index, edge_attr = add_self_loops(edge_index, edge_attr, layer.fill_value, loops)
    if edge_attr is not None and edge_attr.dim() == 1:
        edge_attr = edge_attr[:, None]
    grouped = prepared(edge_index, targets, sources, loops=0, with_ids=True)
    return LayerEdges(grouped, edge_attr, edge_index if with_attention else None)


def layer_output(layer: Any, score: str, operands: Operands, edges: LayerEdges, x_target: Any) -> Any:
    """The output with its residual, paired with (edge_index, attention) if the caller wants those."""
    with_attention = edges.returned_index is not None
    out, attention = attend(layer, score, operands, edges.grouped, with_attention=with_attention)
    if layer.res is not None and x_target is not None:
        out = out + layer.res(x_target)
    if with_attention:
        return out, (edges.returned_index, attention)
    return out
