"""The nodes' features as they are, beside their neighbours' means, for the learners that need no reduction."""

from typing import Any

import numpy as np
from scipy import sparse

from graphken.core import operators
from graphken.core.encoded import LINKS, EncodedGraph
from graphken.features.nodes.node_rows import plain_rows
from graphken.features.nodes.stored import Stored
from graphken.features.nodes.walks import Walk
from graphken.features.scaling import TfIdf
from graphken.runtime import workspace

# Beside a node's own words, which weigh 1.
CATEGORY_WEIGHT = 0.55  # One cell would otherwise count as much as a whole text.
NEIGHBOUR_WEIGHT = 0.6
MOST_NEIGHBOUR_ENTRIES = 2e7  # in a block's neighbour means; beyond, they are left to the smoothed views

WIDEST_MEASURES = 64  # A wider dense block is an embedding, whose single columns mean nothing.
WIDEST_FOR_TWO_HOPS = 16  # Beside more columns, a third set of them only dilutes the table.


def sparse_rows(data: EncodedGraph) -> sparse.csr_array | None:
    """A unit row for each node to classify: its words and categories, those of its neighbours, and its links."""
    blocks = {name: block for name, block in data.blocks.items() if sparse.issparse(block) and name != LINKS}
    parts = [_weight_of(name) * block for name, block in blocks.items() if not data.starts.get(name)]
    if data.plan.unreduced_neighbours:
        linked = (data.undirected[: len(data)] > 0).astype(np.float32)
        for name, block in blocks.items():
            start = data.starts.get(name, 0)
            to_block = linked[:, start : start + block.shape[0]]
            if to_block.sum(axis=0, dtype=float) @ np.diff(block.indptr) <= MOST_NEIGHBOUR_ENTRIES:
                parts.append(NEIGHBOUR_WEIGHT * _weight_of(name) * _unit_rows(to_block @ block))
        with_itself = linked + sparse.eye_array(*linked.shape, dtype=np.float32)
        parts.append(NEIGHBOUR_WEIGHT * TfIdf.fit(with_itself).transform(with_itself))
    return _unit_rows(sparse.hstack(parts, format="csr", dtype=np.float32)) if parts else None


def measures(data: EncodedGraph) -> Stored | None:
    """A table of each node's numbers, their means one and two hops away, and its degree; or None."""
    names = [
        name
        for name, block in data.blocks.items()
        if not sparse.issparse(block) and block.shape[1] <= WIDEST_MEASURES and not data.starts.get(name)
    ]
    if not names:
        return None
    blocks = [plain_rows(data, name, data.blocks[name]) for name in names]
    walk = Walk(data.undirected, loops=False, columns_in_all=sum(block.width for block in blocks))
    one_hop = [walk.step(block) for block in blocks]
    wants_two_hops = data.plan.unreduced_neighbours and sum(block.width for block in blocks) <= WIDEST_FOR_TWO_HOPS
    blocks += one_hop
    if wants_two_hops:
        blocks += [walk.step(block) for block in one_hop]

    def rows_of(block: slice) -> np.ndarray:
        degrees = np.diff(workspace.read(data.undirected.indptr, slice(block.start, block.stop + 1)))
        return np.column_stack([*(part[block] for part in blocks), np.log1p(degrees, dtype=np.float32)])

    width = sum(block.width for block in blocks) + 1
    return Stored.filled(rows_of, len(data), width, data.plan.half_precision)


class NeighbourClasses:
    """The shares of each class's labels among a node's neighbours, and among theirs. Its own label never counts."""

    def __init__(self, data: EncodedGraph) -> None:
        self.mean = operators.row_normalised(data.undirected)
        self.returns = self.mean.multiply(self.mean.T).sum(axis=1)  # the weight of a node's two-step walks to itself

    def transform(self, rows: np.ndarray, classes: np.ndarray, class_count: int) -> np.ndarray:
        one_hot = np.zeros((self.mean.shape[0], class_count), np.float32)
        one_hot[rows, classes] = 1
        one_hop = self.mean @ one_hot
        two_hops = self.mean @ one_hop - self.returns[:, None] * one_hot
        # Rounding would leave a trace of the node's own label, which trees would find.
        return np.hstack([one_hop, two_hops.round(4).clip(min=0)], dtype=np.float32)


def _weight_of(block_name: str) -> float:
    return CATEGORY_WEIGHT if block_name.endswith("categories") else 1.0


def _unit_rows(rows: Any) -> sparse.csr_array:
    """Scaled in place."""
    squares = sparse.csr_array((np.square(rows.data), rows.indices, rows.indptr), rows.shape)
    rows.data /= np.repeat(np.sqrt(squares.sum(axis=1)).clip(min=1e-20), np.diff(rows.indptr))
    return rows
