"""Work on the rows of large arrays, a block at a time, split over threads and processes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphken.runtime import cluster, threads, workspace

BLOCK_ROWS = 2**13  # the most rows in a block
BLOCK_CELLS = 2**21  # A block of wide rows has fewer, so as to hold about this many numbers.
WHOLE_CELLS = 2**24  # A matrix of up to this many numbers is worked on whole.
SAMPLE_CELLS = 2**22  # A larger one is learned from a sample of about this many.
FEWEST_SAMPLE_ROWS = 4096  # however wide the rows are
FEWEST_BLOCKS_FOR_THREADS = 3

Rows = slice | np.ndarray


def blocks(count: int, size: int = BLOCK_ROWS) -> list[slice]:
    """`count` rows, cut into runs of `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def sweep(function: Callable[[slice], None], cuts: list[slice], *shared: np.ndarray, threaded: bool = True) -> None:
    """Call `function` on this process's blocks. Afterwards every process has all rows of the `shared` arrays."""
    local_cuts = cluster.part(cuts)
    worthwhile = threaded and len(local_cuts) >= FEWEST_BLOCKS_FOR_THREADS
    for _ in threads.in_threads(function, local_cuts, worthwhile):
        pass
    if cluster.size() > 1:
        for array in shared:
            _exchange(array, cuts)


def _exchange(array: np.ndarray, cuts: list[slice]) -> None:
    """Each process sends the blocks that it filled, and receives the rest."""
    for source in range(cluster.size()):
        for block in cluster.part(cuts, source):
            values = cluster.broadcast(np.array(workspace.read(array, block)), source)
            if source != cluster.rank():
                workspace.write(array, block.start, values)


def sample_of(count: int, width: int) -> Rows:
    """All rows of a modest matrix, and a fixed random sample of a large one."""
    if count * width <= WHOLE_CELLS:
        return slice(0, count)
    wanted = max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // width)
    rows = np.random.default_rng(0).choice(count, min(count, wanted), replace=False)
    return np.sort(rows)


def mapped(function: Callable[[Rows], np.ndarray], count: int, width: int) -> Any:
    """`function` of all rows, which reads about `width` columns. A modest matrix takes one call."""
    if count * width <= WHOLE_CELLS:
        return function(slice(0, count))
    first_row = function(slice(0, 1))
    result = workspace.empty((count, first_row.shape[1]), first_row.dtype)

    def fill(block: slice) -> None:
        workspace.write(result, block.start, function(block))

    block_rows = int(np.clip(BLOCK_CELLS // width, 1, BLOCK_ROWS))
    sweep(fill, blocks(count, block_rows), result)
    return result
