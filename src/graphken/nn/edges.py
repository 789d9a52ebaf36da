"""A graph prepared for the kernels, and the cache that prepares each `edge_index` once."""

import weakref
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphken.kernels.rows import Rows, fingerprint, group_edges, regroup


@dataclass(frozen=True, eq=False)
class Edges:
    by_target: Rows

    @classmethod
    def with_loops(cls, adjacency: Any) -> "Edges":
        """From a SciPy matrix whose entry (i, j) weighs the edge j -> i. A self-loop weighs as a typical edge."""
        entries = adjacency.tocoo()
        weights = None if (entries.data == 1).all() else entries.data / np.median(entries.data)
        return cls(group_edges(entries.row, entries.col, entries.shape, loops=entries.shape[0], weights=weights))

    @cached_property
    def by_source(self) -> Rows:
        return regroup(self.by_target)

    def as_tensors(self, device: torch.device) -> tuple[Tensor, Tensor, Tensor | None]:
        """Sources, targets and weights."""
        rows = self.by_target
        targets = np.repeat(np.arange(len(rows.starts) - 1), np.diff(rows.starts))
        weights = None if rows.weights is None else torch.from_numpy(rows.weights).to(device)
        return torch.from_numpy(rows.others).to(device, torch.long), torch.from_numpy(targets).to(device), weights


_prepared: dict[int, tuple[tuple[int, ...], Edges]] = {}


def prepared(edge_index: Tensor | Edges, node_count: int) -> Edges:
    """The edges with exactly one self-loop a node. Reused while the same tensor is alive and unchanged."""
    if isinstance(edge_index, Edges):
        return edge_index
    if edge_index.layout != torch.strided or edge_index.dim() != 2 or len(edge_index) != 2:
        raise ValueError(f"edge_index must be a dense tensor of shape (2, edges), not {tuple(edge_index.shape)}")
    if edge_index.dtype not in (torch.int32, torch.int64):
        raise ValueError(f"edge_index must hold integers, not {edge_index.dtype}")
    pairs = edge_index.cpu().numpy()
    # The content is hashed because torch's version counter misses edits made through NumPy or `.data`.
    stamp = (node_count, pairs.shape[1], fingerprint(np.ascontiguousarray(pairs, np.int64).ravel()))
    key = id(edge_index)
    known_stamp, edges = _prepared.get(key, (None, None))
    if edges is None or known_stamp != stamp:
        edges = Edges(group_edges(pairs[1], pairs[0], (node_count, node_count), loops=node_count))
        if key not in _prepared:
            weakref.finalize(edge_index, _prepared.pop, key, None)
        _prepared[key] = (stamp, edges)
    return edges
