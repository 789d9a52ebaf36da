"""A matrix with a row per node, in memory or on disk, and in single or half precision."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from graphken.runtime import sweeps, workspace
from graphken.runtime.sweeps import Rows

BUDGET_FOR_A_COPY = 1 / 3
ROWS_COPIED_AT_ONCE = 2**16


@dataclass(frozen=True, eq=False)
class Stored:
    """Its rows are read as float32, however they are kept."""

    array: np.ndarray

    @classmethod
    def empty(cls, count: int, width: int, half: bool) -> Self:
        return cls(workspace.empty((count, width), np.float16 if half else np.float32))

    @classmethod
    def of(cls, function: Callable[[Rows], np.ndarray], count: int, cells: int, half: bool) -> Self:
        """`function` of all rows, each of which reads about so many cells. A modest matrix takes one call."""
        return cls(sweeps.mapped(lambda rows: as_kept(function(rows), half), count, cells))

    @classmethod
    def filled(
        cls, function: Callable[[slice], np.ndarray], count: int, width: int, half: bool, threaded: bool = True
    ) -> Self:
        """`function` of each block of rows, however few they are."""
        stored = cls.empty(count, width, half)

        def fill(block: slice) -> None:
            stored[block] = function(block)

        sweeps.sweep(fill, sweeps.blocks(count), stored.array, threaded=threaded)
        return stored

    @property
    def width(self) -> int:
        return self.array.shape[1]

    @property
    def half(self) -> bool:
        return self.array.dtype == np.float16

    @cached_property
    def on_device(self) -> Any:
        from graphken.kernels.gpu.walks import uploaded

        return uploaded(self.array)

    def at_hand(self) -> "Stored":
        """For reading rows at random, which is quicker from memory than through a file's map.

        It is a new object in any case, so that a copy on the device lasts no longer than it does.
        """
        on_disk = isinstance(self.array, np.memmap)
        if not on_disk or self.array.nbytes > BUDGET_FOR_A_COPY * workspace.current().budget:
            return Stored(self.array)
        from graphken.kernels.buffers import aligned

        copy = aligned(self.array.shape, self.array.dtype)
        for block in sweeps.blocks(len(self), ROWS_COPIED_AT_ONCE):
            copy[block] = self.array[block]
            workspace.release(self.array[block])
        return Stored(copy)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        values = workspace.read(self.array, rows)
        if not self.half:
            return values
        from graphken.kernels.halves import widened

        return widened(values)

    def __setitem__(self, block: slice, values: np.ndarray) -> None:
        workspace.write(self.array, block.start, as_kept(values, self.half))


def as_kept(values: np.ndarray, half: bool) -> np.ndarray:
    if not half:
        return np.ascontiguousarray(values, np.float32)
    from graphken.kernels.halves import narrowed

    return narrowed(values)
