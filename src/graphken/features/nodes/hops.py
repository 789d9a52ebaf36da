"""Features, and labels, averaged over 0 to K hops."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.encoded import EncodedGraph
from graphken.core.method import State
from graphken.features.embedding import reduced, unit
from graphken.features.nodes.walks import Stored, Walk, node_rows
from graphken.runtime import checkpoints, progress


@dataclass(eq=False)
class Hops:
    graph: EncodedGraph
    features: list[list[Stored]]  # by subset of relations, then by hop
    walk: Walk
    learned: State
    latest: tuple[Any, ...] = field(default=(), init=False)  # what `apply` worked out for one state

    def points(self, rows: np.ndarray) -> np.ndarray:
        """The nodes' surroundings, with every hop counting alike."""
        return np.mean([unit(hop[rows]) for subset in self.features for hop in subset[1:]], axis=0)


def hops_of(data: EncodedGraph, count: int, columns: int, symmetric: bool, learned: State) -> Hops:
    """`symmetric` adds self-loops and scales by the roots of both ends' degrees, in the place of the plain mean."""
    first = checkpoints.kept(
        partial(_first, data, columns, learned), data.own_blocks, data.undirected, columns, learned
    )
    features, start = [], Stored(first["rows"])
    for adjacency in (data.subsets or {"all": data.adjacency}).values():
        walk, hops = Walk(adjacency, symmetric, count * start.width), [start]
        for _ in progress.steps(range(count), "Averaging over hops"):
            made = checkpoints.kept(partial(_next, walk, hops[-1], symmetric), adjacency, hops[-1].array, symmetric)
            hops.append(Stored(made["rows"]))
        features.append(hops)
    return Hops(data, features, Walk(data.adjacency, False, 0), first["learned"])


def _first(data: EncodedGraph, columns: int, learned: State) -> State:
    """Dense features that are no wider than `columns` stay as they are. A row is about 1 long."""

    def narrowed(own: State, rows: Any) -> np.ndarray:
        return reduced(rows, columns, own) if sparse.issparse(rows) or rows.shape[1] > columns else rows

    parts = [
        node_rows(data, name, block, partial(narrowed, learned.setdefault(name, {})))
        for name, block in data.own_blocks.items()
    ]
    width = sum(part.width for part in parts)
    joined = (
        parts[0]
        if len(parts) == 1
        else Stored.of(lambda rows: np.hstack([part[rows] for part in parts]), data.node_count, width)
    )
    return {"rows": joined.array, "learned": learned}


def _next(walk: Walk, hop: Stored, symmetric: bool) -> State:
    if not symmetric:
        return {"rows": walk.step(hop).array}
    means = walk.step(Stored.of(lambda rows: hop[rows] / walk.roots[rows], len(hop), hop.width))
    return {"rows": Stored.of(lambda rows: means[rows] * walk.roots[rows], len(hop), hop.width).array}


def label_hops(walk: Walk, rows_of: Callable[[slice], np.ndarray], classes: int, count: int, kept: int) -> list[Stored]:
    """The last `kept` of `count` steps from the label matrix that `rows_of` gives."""
    if not kept:
        return []
    hops = [Stored.filled(rows_of, len(walk), classes)]
    for _ in range(count):
        hops = [*hops, walk.step(hops[-1])][-kept:]
    return hops
