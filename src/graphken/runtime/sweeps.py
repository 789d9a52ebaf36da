"""Work on the rows of large arrays, a block at a time, split over threads and processes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphken.runtime import cluster, threads, workspace

BLOCK_ROWS = 2**13
BLOCK_CELLS = 2**21
WHOLE_CELLS, SAMPLE_CELLS = 2**24, 2**22
Rows = slice | np.ndarray


def blocks(count: int, size: int = BLOCK_ROWS) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def sweep(function: Callable[[slice], None], cuts: list[slice], *shared: np.ndarray, threaded: bool = True) -> None:
    """Call `function` on this process's blocks. Afterwards every process has all rows of the `shared` arrays."""
    own = cluster.part(cuts)
    for _ in threads.in_threads(function, own, worthwhile=threaded and len(own) > 2):
        pass
    for array in shared if cluster.size() > 1 else ():
        for source in range(cluster.size()):
            for block in cluster.part(cuts, source):
                values = cluster.broadcast(np.array(workspace.read(array, block)), source)
                if source != cluster.rank():
                    workspace.write(array, block.start, values)


def sample_of(count: int, width: int) -> Rows:
    """All rows of a modest matrix, and a fixed random sample of a large one."""
    if count * width <= WHOLE_CELLS:
        return slice(0, count)
    return np.sort(np.random.default_rng(0).choice(count, min(count, max(4096, SAMPLE_CELLS // width)), replace=False))


def mapped(function: Callable[[Rows], np.ndarray], count: int, width: int) -> Any:
    """`function` of all rows, which reads about `width` columns. Its first call, on a sample, may learn."""
    sample = sample_of(count, width)
    first = function(sample)
    if isinstance(sample, slice):
        return first
    out = workspace.empty((count, first.shape[1]), first.dtype)
    cuts = blocks(count, int(np.clip(BLOCK_CELLS // width, 1, BLOCK_ROWS)))
    sweep(lambda block: workspace.write(out, block.start, function(block)), cuts, out)
    return out
