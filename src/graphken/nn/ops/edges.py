"""A graph prepared for the kernels, and the cache that prepares each `edge_index` once."""

import weakref
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphken.core import operators
from graphken.kernels.rows import Rows, ends_of, fingerprint, group_edges, regroup, rows_of_matrix


@dataclass(frozen=True, eq=False)
class Edges:
    by_target: Rows
    turned: Rows | None = None  # if at hand already
    on_devices: dict[Any, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def with_loops(cls, adjacency: Any) -> "Edges":
        """From a SciPy matrix whose entry (i, j) weighs the edge j -> i."""
        looped = operators.with_loops(adjacency)
        even = np.all(looped.data == 1)
        by_target, by_source = (
            rows._replace(weights=None) if even else rows for rows in map(rows_of_matrix, (looped, looped.T.tocsr()))
        )
        return cls(by_target, by_source)  # SciPy's transpose needs no compiling.

    @cached_property
    def by_source(self) -> Rows:
        return self.turned or regroup(self.by_target)

    def as_tensors(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor | None]:
        """Sources, targets and weights."""
        rows = self.by_target
        weights = None if rows.weights is None else torch.as_tensor(rows.weights, device=device)
        sources, targets = (torch.as_tensor(ends, device=device).long() for ends in (rows.others, ends_of(rows)))
        return sources, targets, weights


# By the id of a live edge_index: its content's hash, and its prepared forms.
_prepared: dict[int, tuple[int, dict[tuple[int, ...], Edges]]] = {}


def prepared(edge_index: Tensor | Edges, targets: int, sources: int, loops: int, with_ids: bool = False) -> Edges:
    """The edges grouped for the kernels. Reused while the same tensor is alive and unchanged.

    With `loops`, that many nodes get exactly one self-loop. Per-edge inputs and outputs need `with_ids`.
    """
    if isinstance(edge_index, Edges):
        return edge_index
    if edge_index.is_cpu or edge_index.is_inference():
        # The content is hashed because torch's version counter misses edits made through NumPy or `.data`.
        content = fingerprint(np.ascontiguousarray(pairs_of(edge_index), np.int64).ravel())
    else:  # A copy from the device would take longer than the layer.
        content = edge_index._version
    key = id(edge_index)
    if key not in _prepared:
        weakref.finalize(edge_index, _prepared.pop, key, None)
    if key not in _prepared or _prepared[key][0] != content:
        _prepared[key] = content, {}
    forms, form = _prepared[key][1], (targets, sources, loops, with_ids, edge_index.shape[-1])
    if form not in forms:
        pairs = pairs_of(edge_index)
        ids = np.arange(pairs.shape[1]) if with_ids else None
        forms[form] = Edges(group_edges(pairs[1], pairs[0], (targets, sources), loops=loops, edge_ids=ids))
    return forms[form]


def pairs_of(edge_index: Tensor) -> np.ndarray:
    if edge_index.layout != torch.strided or edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(f"edge_index must be a dense tensor of shape (2, edges), not {tuple(edge_index.shape)}")
    if edge_index.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"edge_index must hold integers, not {edge_index.dtype}")
    return getattr(edge_index, "as_tensor", lambda: edge_index)().numpy(force=True)  # PyG's EdgeIndex wraps a tensor.
