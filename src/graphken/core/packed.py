"""Many graphs as one sparse structure."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.arrays import IntegerMatrix, Integers, Matrix
from graphken.errors import InputError, listing

NODES_AT_ONCE = 2**17
LARGEST_ATTRIBUTE = 1e30  # within float32
MOST_COLUMNS_NAMED = 5

# An edge's categories are hashed into one positive 32-bit kind.
KIND_MULTIPLIER = np.int32(1_000_003)
KIND_MASK = 2**30 - 1


@dataclass(frozen=True, eq=False)
class PackedGraphs:
    """A set of graphs as a whole-graph method's `prepare` gets it: no ids and no labels.

    Parameters
    ----------
    starts : array of int
        Graph g owns the nodes from `starts[g]` up to `starts[g + 1]`.
    adjacency : sparse matrix
        It is symmetric and has no self-loops. An entry is the edge's kind, never 0.
    kinds : array of shape (nodes, categories)
        A code means the same in every set of graphs.
    attributes : array of shape (nodes, numbers)
        The nodes' numbers.
    names : dict of lists
        The names of the columns behind "kinds", "attributes" and "edge kinds".

    Examples
    --------
    >>> import networkx as nx
    >>> import numpy as np
    >>> import graphken as gk
    >>> graphs = gk.read_graphs([nx.path_graph(3), nx.cycle_graph(4)]).packed
    >>> graphs.sizes, graphs.sums(graphs.degrees) / 2
    (array([3, 4]), array([2., 4.]))
    >>> len(graphs.take(np.array([1])))
    1
    """

    starts: Integers
    adjacency: sparse.csr_array
    kinds: IntegerMatrix
    attributes: Matrix
    names: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> np.ndarray:
        """Each graph's number of nodes."""
        return np.diff(self.starts)

    @property
    def degrees(self) -> np.ndarray:
        """Each node's number of edges."""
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
        """`values`, which have a row per node, summed within each graph."""
        node_count = int(self.starts[-1])
        ones = np.ones(node_count, np.float32)
        membership = sparse.csr_array((ones, np.arange(node_count), self.starts), (len(self), node_count))
        return membership @ values

    def nodes_of(self, rows: np.ndarray) -> np.ndarray:
        """The nodes of the graphs at `rows`, one graph after another."""
        return spans(self.starts, rows)

    def take(self, rows: np.ndarray) -> "PackedGraphs":
        """The graphs at `rows`, in that order."""
        edges = self.adjacency
        nodes = self.nodes_of(rows)
        starts = bounds(self.starts[rows + 1] - self.starts[rows])
        first_entries = edges.indptr[self.starts[rows]]
        entry_counts = edges.indptr[self.starts[rows + 1]] - first_entries
        entries = _ranges(first_entries, entry_counts)
        others = edges.indices[entries] + np.repeat(starts[:-1] - self.starts[rows], entry_counts)
        adjacency = _square(edges.data[entries], others, bounds(edges.indptr[nodes + 1] - edges.indptr[nodes]))
        return PackedGraphs(starts, adjacency, self.kinds[nodes], self.attributes[nodes], self.names)

    def blocks(self, nodes: int = NODES_AT_ONCE) -> Iterator["PackedGraphs"]:
        """Runs of whole graphs with about this many `nodes`, so that temporaries stay small."""
        parts = runs(self.sizes, np.arange(len(self)), nodes)
        if len(parts) == 1:
            yield self
        else:
            yield from map(self.take, parts)

    def bare(self) -> "PackedGraphs":
        """The same graphs without kinds or attributes."""
        names: dict[str, list[str]] = {role: [] for role in self.names}
        return PackedGraphs(self.starts, self.links.astype(np.int32), self.kinds[:, :0], self.attributes[:, :0], names)

    @cached_property
    def checked(self) -> "PackedGraphs":
        """The same graphs, found to be as this class says. Compiled code relies on that."""
        try:
            self.adjacency.check_format()
            if self._sizes_agree() and self._edges_are_sound():
                return self
        except (IndexError, ValueError):
            pass
        raise InputError(
            "These packed graphs are damaged: edges must be sorted, listed both ways, and within one graph."
        )

    def _sizes_agree(self) -> bool:
        node_counts = {self.starts[-1], *self.adjacency.shape, len(self.kinds), len(self.attributes)}
        starts_ascend = self.starts[0] == 0 and self.sizes.min(initial=0) >= 0
        return self.starts.dtype == np.int64 and starts_ascend and len(node_counts) == 1

    def _edges_are_sound(self) -> bool:
        edges = self.adjacency
        turned = edges.T.tocsr()
        within_graphs = np.array_equal(self.owners[edges.indices], self.owners.repeat(self.degrees))
        symmetric = np.array_equal(turned.indptr, edges.indptr) and np.array_equal(turned.indices, edges.indices)
        return within_graphs and symmetric and turned.has_canonical_format and not self.links.diagonal().any()


def bounds(counts: Any) -> np.ndarray:
    """Where each run starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def spans(starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The places from `starts[row]` up to `starts[row + 1]`, for each row in turn."""
    return _ranges(starts[rows], starts[rows + 1] - starts[rows])


def _ranges(firsts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.arange(counts.sum()) + np.repeat(firsts - bounds(counts)[:-1], counts)


def runs(sizes: np.ndarray, rows: np.ndarray, nodes: int) -> list[np.ndarray]:
    """The rows in order, cut into runs of about that many nodes. An empty graph counts as one."""
    nodes_before = bounds(sizes[rows] + 1)[:-1]
    return np.split(rows, np.flatnonzero(np.diff(nodes_before // nodes)) + 1)


def _square(values: np.ndarray, others: np.ndarray, starts: np.ndarray) -> sparse.csr_array:
    index_type = sparse.get_index_dtype(maxval=max(len(others), len(starts)))
    node_count = len(starts) - 1
    arrays = (values, others.astype(index_type, copy=False), starts.astype(index_type, copy=False))
    return sparse.csr_array(arrays, (node_count, node_count))


def joined(parts: Sequence[PackedGraphs]) -> PackedGraphs:
    """One set after another, with the first one's order of columns."""
    names = parts[0].names
    parts = [like(part, names) for part in parts]
    offsets = bounds([part.starts[-1] for part in parts])
    index_type = sparse.get_index_dtype(maxval=offsets[-1])
    others = [part.adjacency.indices + index_type(offset) for part, offset in zip(parts, offsets[:-1], strict=True)]
    return PackedGraphs(
        starts=bounds(np.concatenate([part.sizes for part in parts])),
        adjacency=_square(
            np.concatenate([part.adjacency.data for part in parts]),
            np.concatenate(others),
            bounds(np.concatenate([part.degrees for part in parts])),
        ),
        kinds=np.vstack([part.kinds for part in parts]),
        attributes=np.vstack([part.attributes for part in parts]),
        names=names,
    )


def like(graphs: PackedGraphs, names: dict[str, list[str]]) -> PackedGraphs:
    """The graphs with their columns in the order of `names`, which must be the same columns."""
    if graphs.names == names:
        return graphs
    if {role: set(columns) for role, columns in graphs.names.items()} != {role: set(names[role]) for role in names}:
        raise InputError(
            f"The new graphs have {_described(graphs.names)}, but the known ones have {_described(names)}. Give both "
            "the same columns, leave out the others with --ignore, or pass --structure-only to compare shapes alone."
        )
    kinds = [graphs.names["kinds"].index(name) for name in names["kinds"]]
    attributes = [graphs.names["attributes"].index(name) for name in names["attributes"]]
    return replace(graphs, kinds=graphs.kinds[:, kinds], attributes=graphs.attributes[:, attributes], names=names)


def _described(names: dict[str, list[str]]) -> str:
    roles = (f"the {role} {listing(columns, MOST_COLUMNS_NAMED)}" for role, columns in names.items() if columns)
    return " and ".join(roles) or "no features"


def pack(owners: np.ndarray, count: int, ends: np.ndarray, nodes: pd.DataFrame, edges: pd.DataFrame) -> PackedGraphs:
    """From each node's graph, and the two rows of node numbers that the edges join. Float columns are numbers.

    The caller has checked that every edge lies within one graph. Edges count both ways and once.
    """
    node_count = len(owners)
    by_graph = np.argsort(owners, kind="stable")
    new_number = np.empty_like(by_graph)
    new_number[by_graph] = np.arange(node_count)
    nodes = nodes.iloc[by_graph]
    no_loop = np.flatnonzero(ends[0] != ends[1])
    sources, targets = new_number[ends[:, no_loop]]
    edges = edges.iloc[no_loop]
    node_categories, node_numbers = _by_type(nodes)
    edge_categories, edge_numbers = _by_type(edges)

    # Of an edge that is listed several times, the lowest kind is kept.
    kinds = np.tile(_edge_kinds(edges[sorted(edge_categories)]), 2)
    keys = np.concatenate([sources * node_count + targets, targets * node_count + sources])
    in_order = np.lexsort((kinds, keys)) if edge_categories else np.argsort(keys)
    kept = in_order[np.diff(keys[in_order], prepend=-1) != 0]
    rows, others = np.divmod(keys[kept], max(node_count, 1))

    # A number on the edges reaches the nodes as the mean over each node's edges.
    edge_means = edges[edge_numbers].iloc[kept % max(len(edges), 1)].groupby(rows).mean().reindex(range(node_count))
    attributes = np.hstack([nodes[node_numbers].to_numpy(float), edge_means.to_numpy(float)])
    codes = np.array([codes_of(nodes[name]) for name in node_categories], np.int32)
    return PackedGraphs(
        starts=bounds(np.bincount(owners, minlength=count)),
        adjacency=_square(kinds[kept], others, bounds(np.bincount(rows, minlength=node_count))),
        kinds=codes.reshape(len(node_categories), node_count).T,
        attributes=attributes.clip(-LARGEST_ATTRIBUTE, LARGEST_ATTRIBUTE).astype(np.float32),
        names={
            "kinds": node_categories,
            "attributes": node_numbers + [f"{name} of edges" for name in edge_numbers],
            "edge kinds": edge_categories,
        },
    )


def _edge_kinds(categories: pd.DataFrame) -> np.ndarray:
    hashes = np.zeros(len(categories), np.int32)
    for _, column in categories.items():
        hashes = hashes * KIND_MULTIPLIER + codes_of(column)
    return (hashes & KIND_MASK) + 1


def _by_type(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The names of the categories, and of the numbers."""
    numbers = [name for name, dtype in frame.dtypes.items() if dtype.kind == "f"]
    return [name for name, dtype in frame.dtypes.items() if dtype.kind != "f"], numbers


def codes_of(column: pd.Series) -> np.ndarray:
    """A whole number stands for itself, text for its checksum, and a blank is 0."""
    if column.dtype.kind in "biu":
        return column.to_numpy().astype(np.int32)
    places, distinct = pd.factorize(column)
    checksums = [zlib.crc32(str(value).encode()) for value in distinct]
    return np.array([*checksums, 0], np.uint32).view(np.int32)[places]
