"""Features, and labels, averaged over 0 to K hops."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from graphken.core.encoded import EncodedGraph
from graphken.features.embedding import Reduction, unit
from graphken.features.nodes.node_rows import plain_rows, reduced_rows
from graphken.features.nodes.stored import Stored
from graphken.features.nodes.walks import Walk
from graphken.runtime import checkpoints, progress


@dataclass(frozen=True, eq=False)
class Reductions:
    by_block: dict[str, Reduction | None]  # None for a block that is taken as it is


@dataclass(frozen=True, eq=False)
class Hops:
    graph: EncodedGraph
    features: list[list[Stored]]  # by subset of relations, then by hop
    reductions: Reductions
    label_walk: Walk

    @property
    def unsmoothed(self) -> Stored:
        """Hop 0, which all subsets share."""
        return self.features[0][0]

    def surroundings(self, rows: np.ndarray) -> np.ndarray:
        """A point for each node, in which every hop from 1 on counts alike."""
        return np.mean([unit(hop[rows]) for subset in self.features for hop in subset[1:]], axis=0)

    def of_labels(
        self, rows_of: Callable[[slice], np.ndarray], class_count: int, steps: int, last: int
    ) -> list[Stored]:
        """The `last` of so many steps from the label matrix that `rows_of` gives."""
        if not last:
            return []
        hops = [Stored.filled(rows_of, self.graph.node_count, class_count, self.graph.plan.half_precision)]
        for _ in range(steps):
            hops.append(self.label_walk.step(hops[-1]))
            del hops[:-last]
        return hops


@dataclass(frozen=True, eq=False)
class _FirstHop:
    rows: Stored
    reductions: Reductions


def hops_of(data: EncodedGraph, count: int, columns: int, symmetric: bool, learned: Reductions | None) -> Hops:
    """`symmetric` adds self-loops and scales by the roots of both ends' degrees, in the place of the plain mean."""
    made_from = (data.own_blocks, data.undirected, data.plan.half_precision, columns, learned)
    first = checkpoints.kept(partial(_first_hop, data, columns, learned), *made_from, state_type=_FirstHop)
    adjacencies = list(data.subsets.values()) or [data.adjacency]
    features = [_hops_from(first.rows, adjacency, count, symmetric) for adjacency in adjacencies]
    return Hops(data, features, first.reductions, Walk(data.adjacency, loops=False, columns_in_all=0))


def _first_hop(data: EncodedGraph, columns: int, learned: Reductions | None) -> _FirstHop:
    """Dense features that are no wider than `columns` stay as they are. A row is about 1 long."""
    reductions: dict[str, Reduction | None] = {}
    parts = []
    for name, block in data.own_blocks.items():
        if learned is None:
            reduction = None
            is_reduced = sparse.issparse(block) or block.shape[1] > columns
        else:
            reduction = learned.by_block[name]
            is_reduced = reduction is not None
        if is_reduced:
            reduction, rows = reduced_rows(data, name, block, columns, reduction)
        else:
            rows = plain_rows(data, name, block)
        reductions[name] = reduction
        parts.append(rows)
    return _FirstHop(_side_by_side(parts), Reductions(reductions))


def _side_by_side(parts: list[Stored]) -> Stored:
    first = parts[0]
    if len(parts) == 1:
        return first
    width = sum(part.width for part in parts)
    return Stored.of(lambda rows: np.hstack([part[rows] for part in parts]), len(first), width, first.half)


def _hops_from(start: Stored, adjacency: sparse.csr_array, count: int, symmetric: bool) -> list[Stored]:
    walk = Walk(adjacency, loops=symmetric, columns_in_all=count * start.width)
    hops = [start]
    for _ in progress.steps(range(count), "Averaging over hops"):
        next_hop = partial(_next_hop, walk, hops[-1], symmetric)
        hops.append(checkpoints.kept(next_hop, adjacency, hops[-1].array, symmetric, state_type=Stored))
    return hops


def _next_hop(walk: Walk, hop: Stored, symmetric: bool) -> Stored:
    if not symmetric:
        return walk.step(hop)
    means = walk.step(Stored.of(lambda rows: hop[rows] / walk.roots[rows], len(hop), hop.width, hop.half))
    return Stored.of(lambda rows: means[rows] * walk.roots[rows], len(hop), hop.width, hop.half)
