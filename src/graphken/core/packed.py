"""Many graphs as one sparse structure. This is what a whole-graph method sees: no ids and no labels."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.errors import InputError, listing

NODES_AT_ONCE = 2**17


@dataclass(frozen=True, eq=False)
class PackedGraphs:
    """Graph g owns the nodes from `starts[g]` up to `starts[g + 1]`.

    `adjacency` is symmetric and has no self-loops; an entry is the edge's kind, never 0. `kinds` has a column per
    category and `attributes` one per number, with a row per node. A code means the same in every set of graphs.
    """

    starts: np.ndarray
    adjacency: sparse.csr_array
    kinds: np.ndarray
    attributes: np.ndarray
    names: dict[str, list[str]]  # of the columns behind "kinds", "attributes" and "edge kinds"

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.adjacency.indptr)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each node's graph."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    @cached_property
    def links(self) -> sparse.csr_array:
        """The adjacency with every edge weighing 1."""
        edges = self.adjacency
        return sparse.csr_array((np.ones(edges.nnz, np.float32), edges.indices, edges.indptr), edges.shape)

    def sums(self, values: Any) -> Any:
        """Values with a row per node, summed within each graph."""
        count = int(self.starts[-1])
        return (
            sparse.csr_array((np.ones(count, np.float32), np.arange(count), self.starts), (len(self), count)) @ values
        )

    def nodes_of(self, rows: np.ndarray) -> np.ndarray:
        return spans(self.starts, rows)

    def take(self, rows: np.ndarray) -> "PackedGraphs":
        nodes, edges = self.nodes_of(rows), self.adjacency
        starts = bounds(self.starts[rows + 1] - self.starts[rows])
        first_edges = edges.indptr[self.starts[rows]]
        counts = edges.indptr[self.starts[rows + 1]] - first_edges
        places = np.arange(counts.sum()) + np.repeat(first_edges - bounds(counts)[:-1], counts)
        others = edges.indices[places] + np.repeat(starts[:-1] - self.starts[rows], counts)
        adjacency = _square(edges.data[places], others, bounds(edges.indptr[nodes + 1] - edges.indptr[nodes]))
        return PackedGraphs(starts, adjacency, self.kinds[nodes], self.attributes[nodes], self.names)

    def blocks(self, nodes: int = NODES_AT_ONCE) -> Iterator["PackedGraphs"]:
        """Runs of whole graphs with about this many nodes, so that temporaries stay small."""
        parts = runs(self.sizes, np.arange(len(self)), nodes)
        yield from map(self.take, parts) if len(parts) > 1 else [self]

    def bare(self) -> "PackedGraphs":
        """The same graphs without kinds or attributes."""
        names: dict[str, list[str]] = {role: [] for role in self.names}
        return PackedGraphs(self.starts, self.links.astype(np.int32), self.kinds[:, :0], self.attributes[:, :0], names)

    def as_state(self) -> dict[str, Any]:
        edges = {part: getattr(self.adjacency, part) for part in ("data", "indices", "indptr")}
        return {name: getattr(self, name) for name in ("starts", "kinds", "attributes", "names")} | edges

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "PackedGraphs":
        adjacency = _square(state["data"], state["indices"], state["indptr"])
        return cls(state["starts"], adjacency, state["kinds"], state["attributes"], state["names"]).checked

    @cached_property
    def checked(self) -> "PackedGraphs":
        """The same graphs, found to be as this class says. Compiled code relies on that."""
        edges, starts = self.adjacency, self.starts
        try:
            edges.check_format()
            counts = {starts[-1], *edges.shape, len(self.kinds), len(self.attributes)}
            sound = starts.dtype == np.int64 and starts[0] == 0 and len(counts) == 1 and self.sizes.min(initial=0) >= 0
            sound = sound and np.array_equal(self.owners[edges.indices], self.owners.repeat(self.degrees))
            turned = edges.T.tocsr()
            sound = sound and turned.has_canonical_format and not self.links.diagonal().any()
            if sound and np.array_equal(turned.indptr, edges.indptr) and np.array_equal(turned.indices, edges.indices):
                return self
        except (IndexError, ValueError):
            pass
        raise InputError(
            "These packed graphs are damaged: edges must be sorted, listed both ways, and within one graph."
        )


def bounds(counts: Any) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def spans(starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The places from `starts[row]` up to `starts[row + 1]`, for each row in turn."""
    counts = starts[rows + 1] - starts[rows]
    return np.arange(counts.sum()) + np.repeat(starts[rows] - bounds(counts)[:-1], counts)


def runs(sizes: np.ndarray, rows: np.ndarray, nodes: int) -> list[np.ndarray]:
    """The rows in order, cut into runs of about that many nodes."""
    before = np.cumsum(sizes[rows] + 1) - sizes[rows] - 1
    return np.split(rows, np.flatnonzero(np.diff(before // nodes)) + 1)


def _square(values: np.ndarray, others: np.ndarray, starts: np.ndarray) -> sparse.csr_array:
    index = sparse.get_index_dtype(maxval=max(len(others), len(starts)))
    arrays = values, others.astype(index, copy=False), starts.astype(index, copy=False)
    return sparse.csr_array(arrays, (len(starts) - 1,) * 2)


def joined(parts: Sequence[PackedGraphs]) -> PackedGraphs:
    """One set after another, with the first one's order of columns."""
    parts = [like(part, parts[0].names) for part in parts]
    offsets, edges = bounds([part.starts[-1] for part in parts]), [part.adjacency for part in parts]
    index = sparse.get_index_dtype(maxval=offsets[-1])
    adjacency = _square(
        np.concatenate([matrix.data for matrix in edges]),
        np.concatenate([matrix.indices + index(offset) for matrix, offset in zip(edges, offsets, strict=False)]),
        bounds(np.concatenate([part.degrees for part in parts])),
    )
    kinds, attributes = (np.vstack([getattr(part, name) for part in parts]) for name in ("kinds", "attributes"))
    return PackedGraphs(bounds(np.concatenate([p.sizes for p in parts])), adjacency, kinds, attributes, parts[0].names)


def like(graphs: PackedGraphs, names: dict[str, list[str]]) -> PackedGraphs:
    """The graphs with their columns in the order of `names`, which must be the same columns."""
    if graphs.names == names:
        return graphs
    if any(set(graphs.names[role]) != set(names[role]) for role in names):
        raise InputError(
            f"The new graphs have {_described(graphs.names)}, but the known ones have {_described(names)}. Give both "
            "the same columns, leave out the others with --ignore, or pass --structure-only to compare shapes alone."
        )
    kinds, attributes = ([graphs.names[role].index(name) for name in names[role]] for role in ("kinds", "attributes"))
    return replace(graphs, kinds=graphs.kinds[:, kinds], attributes=graphs.attributes[:, attributes], names=names)


def _described(names: dict[str, list[str]]) -> str:
    return " and ".join(f"the {role} {listing(found, 5)}" for role, found in names.items() if found) or "no features"


def pack(owners: np.ndarray, count: int, ends: np.ndarray, nodes: pd.DataFrame, edges: pd.DataFrame) -> PackedGraphs:
    """From each node's graph, and the two rows of node numbers that the edges join. Float columns are numbers.

    The caller has checked that every edge lies within one graph. Edges count both ways and once.
    """
    order = np.argsort(owners, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    apart = ends[0] != ends[1]
    ends, nodes, edges = place[ends[:, apart]], nodes.iloc[order], edges.iloc[np.flatnonzero(apart)]
    (node_kinds, node_numbers), (edge_kinds, edge_numbers) = _by_type(nodes), _by_type(edges)
    kind = np.zeros(len(edges), np.int32)
    for name in sorted(edge_kinds):
        kind = kind * np.int32(1_000_003) + codes_of(edges[name])
    kind = np.tile((kind & (2**30 - 1)) + 1, 2)
    keys = np.concatenate([ends[0] * len(order) + ends[1], ends[1] * len(order) + ends[0]])
    ranked = np.lexsort((kind, keys)) if edge_kinds else np.argsort(keys)
    kept = ranked[np.diff(keys[ranked], prepend=-1) != 0]
    rows, others = np.divmod(keys[kept], max(len(order), 1))
    adjacency = _square(kind[kept], others, bounds(np.bincount(rows, minlength=len(order))))
    # A number on the edges reaches the nodes as the mean over each node's edges.
    means = edges[edge_numbers].iloc[kept % max(len(edges), 1)].groupby(rows).mean().reindex(range(len(order)))
    return PackedGraphs(
        bounds(np.bincount(owners, minlength=count)),
        adjacency,
        np.array([codes_of(nodes[name]) for name in node_kinds], np.int32).reshape(len(node_kinds), len(order)).T,
        np.hstack([nodes[node_numbers].to_numpy(float), means.to_numpy(float)]).clip(-1e30, 1e30).astype(np.float32),
        {
            "kinds": node_kinds,
            "attributes": node_numbers + [f"{name} of edges" for name in edge_numbers],
            "edge kinds": edge_kinds,
        },
    )


def _by_type(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    numbers = [name for name, dtype in frame.dtypes.items() if dtype.kind == "f"]
    return [name for name, dtype in frame.dtypes.items() if dtype.kind != "f"], numbers


def codes_of(column: pd.Series) -> np.ndarray:
    """A whole number stands for itself, and text for its checksum."""
    if column.dtype.kind in "biu":
        return column.to_numpy().astype(np.int32)
    places, distinct = pd.factorize(column)
    return np.array([*(zlib.crc32(str(value).encode()) for value in distinct), 0], np.uint32).view(np.int32)[places]
