"""Counts of the small patterns in each graph, by Weisfeiler-Lehman hashing. A column means the same in every set."""

from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.packed import PackedGraphs, bounds

COLUMN_BITS = 20  # Patterns are hashed into 2 to this power columns, so that few of a set's collide.
FEW_VALUES = 64  # A column of whole numbers with no more is taken for a category.
SIGNATURE_DEPTH = 4


def discrete_columns(graphs: PackedGraphs) -> np.ndarray:
    """Which attributes are really categories: whole numbers with few values, such as one-hot columns."""
    return np.array([_is_discrete(column) for column in np.nan_to_num(graphs.attributes.T)], bool)


def _is_discrete(column: np.ndarray) -> bool:
    return bool((column == column.round()).all()) and len(np.unique(column)) <= FEW_VALUES


def mixed(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each value, by multiplying with odd constants and folding the high bits down."""
    values = values.astype(np.uint64, copy=False) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    values ^= values >> np.uint64(32)
    values *= np.uint64(0xD6E8FEB86659FD93)
    return values ^ (values >> np.uint64(29))


def row_hashes(*matrices: np.ndarray) -> np.ndarray:
    """Equal for equal rows. The matrices hold 32-bit numbers."""
    hashes = np.ones(len(matrices[0]), np.uint64)
    for matrix in matrices:
        for column in matrix.T:
            hashes = mixed(hashes + (column + column.dtype.type(0)).view(np.uint32))  # Adding 0 turns -0.0 into 0.0.
    return hashes


def _totals(hashes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum in each run, which does not depend on the order within it."""
    return np.diff(np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])[starts])


def grown(graphs: PackedGraphs, hashes: np.ndarray, depth: int) -> list[np.ndarray]:
    """The nodes' hashes, and then those of their surroundings out to each depth."""
    edges = graphs.adjacency
    by_depth = [hashes]
    for _ in range(depth):
        around = _totals(mixed(by_depth[-1][edges.indices] + edges.data.astype(np.uint64)), edges.indptr)
        by_depth.append(mixed(by_depth[-1] * np.uint64(3) + around))
    return by_depth


def signatures(graphs: PackedGraphs) -> np.ndarray:
    """Equal for graphs that are the same apart from the order of their nodes, and seldom otherwise."""
    parts = (
        _totals(grown(block, row_hashes(block.kinds, block.attributes), SIGNATURE_DEPTH)[-1], block.starts)
        for block in graphs.blocks()
    )
    return np.concatenate(list(parts))


def places_of(wanted: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Where each signature stands among sorted ones, or -1."""
    places = np.searchsorted(ordered, wanted).clip(max=len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def among(wanted: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Which signatures are among the others. NumPy 2.0's default way overflows on them."""
    return np.isin(wanted, others, kind="sort")


def counts_of(graphs: PackedGraphs, hashes: np.ndarray, owners: np.ndarray | None = None) -> sparse.csr_array:
    """A row per graph. `owners` names each hash's graph, where the hashes are not the nodes'."""
    owners = graphs.owners if owners is None else owners
    hash_columns = (hashes >> np.uint64(64 - COLUMN_BITS)).astype(np.int64)
    keys = np.sort(owners.astype(np.int64) << COLUMN_BITS | hash_columns)
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    starts = bounds(np.bincount(keys[first] >> COLUMN_BITS, minlength=len(graphs))).astype(np.int32)
    counts = np.diff(first, append=len(keys)).astype(np.float32)
    columns = keys[first] & (2**COLUMN_BITS - 1)
    return sparse.csr_array((counts, columns.astype(np.int32), starts), (len(graphs), 2**COLUMN_BITS))


def pair_counts(graphs: PackedGraphs, hashes: np.ndarray) -> sparse.csr_array:
    """Edges, by their kind and the hashes of their ends."""
    edges = graphs.adjacency
    pairs = mixed(hashes.repeat(graphs.degrees) + hashes[edges.indices] + edges.data.astype(np.uint64))
    return counts_of(graphs, pairs, graphs.owners.repeat(graphs.degrees))


def common_columns(counts: Any, most: int, fewest_holders: int = 1) -> np.ndarray:
    """The columns that most rows hold, the commonest first."""
    holders = np.bincount(counts.indices)
    held = np.flatnonzero(holders >= fewest_holders)
    return held[np.argsort(-holders[held], kind="stable")[:most]]
