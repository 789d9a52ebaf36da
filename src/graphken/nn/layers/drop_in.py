"""What the layers that stand in for PyG's have in common. They inherit its constructors and parameters."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import Linear
from torch_geometric.utils import add_self_loops, remove_self_loops

from graphken.kernels.edge_scores import Operands
from graphken.nn.ops import projection
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges, prepared
from graphken.nn.ops.sparse import Features

SUPPORTED = {"aggr": ("add", "sum"), "flow": ("source_to_target",), "decomposed_layers": (1,)}
HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "edge_update")
    for when in ("", "_pre")
]


def unsupported(layer: Any) -> list[str]:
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
    listed = isinstance(edge_index, Edges) or (isinstance(edge_index, Tensor) and edge_index.layout == torch.strided)
    return not listed or bool(layer.explain) or any(getattr(layer, hooks) for hooks in HOOKS)


def project(layer: Any, linear: Any, x: Features, *vectors: Tensor) -> tuple[Tensor, ...]:
    """`projection.project` for one of a layer's linear modules."""
    if type(linear) is Linear and not (linear._forward_hooks or linear._forward_pre_hooks):
        return projection.project(x, linear.weight.T, linear.bias, layer.heads, *vectors)
    return projection.with_terms(linear(x), layer.heads, *vectors)  # Lazy, hooked or replaced, so it must be called.


def listed_edges(
    layer: Any, edge_index: Any, edge_attr: Tensor | None, counts: tuple[int, int], per_edge: bool
) -> tuple[Edges, Any, Tensor | None]:
    """The prepared edges; and, when there are per-edge inputs or outputs, the edge list and features they follow."""
    loops = min(counts) if layer.add_self_loops else 0
    if not per_edge:
        return prepared(edge_index, *counts, loops), edge_index, None
    if layer.add_self_loops:
        edge_index, edge_attr = add_self_loops(*remove_self_loops(edge_index, edge_attr), layer.fill_value, loops)
    if edge_attr is not None and edge_attr.dim() == 1:
        edge_attr = edge_attr[:, None]
    return prepared(edge_index, *counts, 0, with_ids=True), edge_index, edge_attr


def finish(layer: Any, score: str, operands: Operands, edges: Edges, x_target: Any, returned_edges: Any) -> Any:
    """The output with its residual, paired with (edges, attention) if `returned_edges` is given."""
    out, attention = attend(layer, score, operands, edges, with_attention=returned_edges is not None)
    if layer.res is not None and x_target is not None:
        out = out + layer.res(x_target)
    return out if returned_edges is None else (out, (returned_edges, attention))
