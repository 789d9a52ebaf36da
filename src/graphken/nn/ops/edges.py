"""A graph prepared for the kernels, and the cache that prepares each `edge_index` once."""

import weakref
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphken.core import operators
from graphken.kernels.rows import Rows, ends_of, fingerprint, group_edges, regroup, rows_of_matrix


@dataclass(frozen=True, eq=False)
class Edges:
    """A graph's edges, grouped by target for the forward pass and by source for the backward pass."""

    by_target: Rows
    ready_by_source: Rows | None = None  # Without it, `by_source` is worked out when it is first needed.
    on_devices: dict[Any, Any] = field(default_factory=dict, repr=False)  # the copies that `on_gpu` has made

    @classmethod
    def with_loops(cls, adjacency: Any) -> "Edges":
        """From a SciPy matrix whose entry (i, j) weighs the edge j -> i."""
        looped = operators.with_loops(adjacency)
        by_target = rows_of_matrix(looped)
        by_source = rows_of_matrix(looped.T.tocsr())  # SciPy's transpose needs no compiling.
        if np.all(looped.data == 1):
            return cls(by_target._replace(weights=None), by_source._replace(weights=None))
        return cls(by_target, by_source)

    @cached_property
    def by_source(self) -> Rows:
        return self.ready_by_source or regroup(self.by_target)

    def as_tensors(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor | None]:
        """Sources, targets and weights."""
        rows = self.by_target
        sources = torch.as_tensor(rows.others, device=device).long()
        targets = torch.as_tensor(ends_of(rows), device=device).long()
        weights = None if rows.weights is None else torch.as_tensor(rows.weights, device=device)
        return sources, targets, weights


class _Cached(NamedTuple):
    """What has been prepared from one `edge_index`."""

    version: int  # changes when the tensor's content does
    forms: dict[tuple[int, ...], Edges]  # by the other arguments of `prepared`


_cache: dict[int, _Cached] = {}  # by the id of a live edge_index


def prepared(edge_index: Tensor | Edges, targets: int, sources: int, loops: int, with_ids: bool = False) -> Edges:
    """The edges grouped for the kernels. Reused while the same tensor is alive and unchanged.

    With `loops`, that many nodes get exactly one self-loop. Per-edge inputs and outputs need `with_ids`.
    """
    if isinstance(edge_index, Edges):
        return edge_index
    forms = _forms_of(edge_index)
    form = (targets, sources, loops, with_ids, edge_index.shape[-1])
    if form not in forms:
        edge_sources, edge_targets = pairs_of(edge_index)
        ids = np.arange(len(edge_sources)) if with_ids else None
        forms[form] = Edges(group_edges(edge_targets, edge_sources, (targets, sources), loops=loops, edge_ids=ids))
    return forms[form]


def _forms_of(edge_index: Tensor) -> dict[tuple[int, ...], Edges]:
    """The cache's entry for this tensor, emptied if the tensor has changed."""
    version = _version_of(edge_index)
    key = id(edge_index)
    if key not in _cache:
        weakref.finalize(edge_index, _cache.pop, key, None)
    if key not in _cache or _cache[key].version != version:
        _cache[key] = _Cached(version, forms={})
    return _cache[key].forms


def _version_of(edge_index: Tensor) -> int:
    if edge_index.is_cpu or edge_index.is_inference():
        # The content is hashed because torch's version counter misses edits made through NumPy or `.data`.
        return fingerprint(np.ascontiguousarray(pairs_of(edge_index), np.int64).ravel())
    return edge_index._version  # A copy from the device would take longer than the layer.


def pairs_of(edge_index: Tensor) -> np.ndarray:
    """The checked `edge_index` as an array: a row of sources and a row of targets."""
    if edge_index.layout != torch.strided or edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(f"edge_index must be a dense tensor of shape (2, edges), not {tuple(edge_index.shape)}")
    if edge_index.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"edge_index must hold integers, not {edge_index.dtype}")
    if hasattr(edge_index, "as_tensor"):  # PyG's EdgeIndex wraps a tensor. Naming the class would import PyG.
        edge_index = edge_index.as_tensor()
    return edge_index.numpy(force=True)
