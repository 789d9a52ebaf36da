"""A block of features as dense rows, with one for every node of the graph."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.encoded import EncodedGraph
from graphken.features.blockwise import transformed
from graphken.features.embedding import FOURIER_FEATURES, Reduction
from graphken.features.nodes.stored import Stored, as_kept
from graphken.features.nodes.walks import Walk
from graphken.runtime import sweeps, workspace

CELLS_IN_A_SPARSE_ROW = 32
WIDEST_SAMPLED = 2**16  # A sample of rows would miss most columns of a wider sparse block.
HOPS_TO_OTHER_TYPES = 2


def plain_rows(data: EncodedGraph, name: str, block: np.ndarray) -> Stored:
    rows = Stored.of(partial(workspace.read, block), len(block), _cells_per_row(block), data.plan.half_precision)
    return _for_all_nodes(data, name, rows)


def reduced_rows(
    data: EncodedGraph, name: str, block: Any, width: int, learned: Reduction | None
) -> tuple[Reduction, Stored]:
    """The reduction to at most `width` columns, which is fitted unless it is given, and the reduced rows."""
    reduction, rows = transformed(
        partial(workspace.read, block),
        (block.shape[0], _cells_per_row(block)),
        partial(Reduction.fit_transform, width=width),
        learned,
        partial(as_kept, half=data.plan.half_precision),
    )
    return reduction, _for_all_nodes(data, name, Stored(rows))


def _cells_per_row(block: Any) -> int:
    """The fewer they are, the more rows a reduction learns from."""
    width = block.shape[1]
    if not sparse.issparse(block):
        return max(width, FOURIER_FEATURES)  # A narrow block is widened first.
    return CELLS_IN_A_SPARSE_ROW if width <= WIDEST_SAMPLED else 1


def _for_all_nodes(data: EncodedGraph, name: str, rows: Stored) -> Stored:
    """In a typed graph a block describes one type. Other nodes get the mean of their neighbours that have a row."""
    if len(rows) == data.node_count:
        return rows
    start = data.starts[name]
    has_row = np.zeros((data.node_count, 1), np.float32)
    has_row[start : start + len(rows)] = 1
    filled = Stored.empty(data.node_count, rows.width, rows.half)
    for block in sweeps.blocks(data.node_count):
        places = np.arange(block.start, block.stop) - start
        filled[block] = rows[places.clip(0, len(rows) - 1)] * has_row[block]
    walk = Walk(data.undirected, loops=False, columns_in_all=rows.width)
    for _ in range(HOPS_TO_OTHER_TYPES):
        filled, has_row = _spread(walk, filled, has_row)
    return filled


def _spread(walk: Walk, rows: Stored, has_row: np.ndarray) -> tuple[Stored, np.ndarray]:
    share_with_row = walk.means(Stored(has_row), slice(0, len(walk)))
    means = walk.step(rows)

    def merged(block: sweeps.Rows) -> np.ndarray:
        return np.where(has_row[block], rows[block], means[block] / share_with_row[block].clip(min=1e-9))

    return Stored.of(merged, len(walk), rows.width, rows.half), np.maximum(has_row, share_with_row > 0)
