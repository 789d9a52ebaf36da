"""Rows of features averaged over edges, a block at a time. On a large graph they are stored in half precision."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.adjacency import rows_of
from graphken.core.encoded import EncodedGraph
from graphken.features.embedding import WAVES
from graphken.kernels.propagate import WORTH_LOADING_NUMBA
from graphken.runtime import devices, sweeps, workspace
from graphken.runtime.sweeps import Rows

HALF_FROM = 200_000  # nodes


@dataclass(frozen=True, eq=False)
class Stored:
    """A matrix whose rows are read as float32, however they are kept."""

    array: np.ndarray

    @classmethod
    def empty(cls, count: int, width: int) -> "Stored":
        return cls(workspace.empty((count, width), np.float16 if count >= HALF_FROM else np.float32))

    @classmethod
    def of(cls, function: Callable[[Rows], np.ndarray], count: int, width: int) -> "Stored":
        """As `sweeps.mapped`."""
        return cls(sweeps.mapped(lambda rows: _as_kept(function(rows), count >= HALF_FROM), count, width))

    @classmethod
    def filled(cls, function: Callable[[slice], np.ndarray], count: int, width: int, threaded: bool = True) -> "Stored":
        """Block by block, for a function that has nothing to learn first."""
        out = cls.empty(count, width)

        def fill(block: slice) -> None:
            out[block] = function(block)

        sweeps.sweep(fill, sweeps.blocks(count), out.array, threaded=threaded)
        return out

    @property
    def width(self) -> int:
        return self.array.shape[1]

    @cached_property
    def on_device(self) -> Any:
        from graphken.kernels.gpu.walks import uploaded

        return uploaded(self.array)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        values = workspace.read(self.array, rows)
        if values.dtype != np.float16:
            return values
        from graphken.kernels.halves import widened

        return widened(values)

    def __setitem__(self, block: slice, values: np.ndarray) -> None:
        workspace.write(self.array, block.start, _as_kept(values, self.array.dtype == np.float16))


def _as_kept(values: np.ndarray, half: bool) -> np.ndarray:
    if not half:
        return np.ascontiguousarray(values, np.float32)
    from graphken.kernels.halves import narrowed

    return narrowed(values)


@dataclass(frozen=True, eq=False)
class Walk:
    """A step takes the weighted mean over a node's neighbours and, with `loops`, itself as a typical neighbour."""

    adjacency: sparse.csr_array
    loops: bool
    columns_in_all: int  # about how many will be stepped, to judge if the compiled kernel is worth loading

    def __len__(self) -> int:
        return self.adjacency.shape[0]

    @cached_property
    def loop_weight(self) -> np.float32:
        weights = self.adjacency.data[:: self.adjacency.nnz // 2**22 + 1]
        return np.float32(self.loops * (np.median(weights) if len(weights) else 1))

    @cached_property
    def totals(self) -> np.ndarray:
        """Each node's weights summed, as a column."""
        if self.adjacency.data.strides == (0,):
            sums = np.diff(self.adjacency.indptr)
        else:
            sums = np.concatenate([rows_of(self.adjacency, block).sum(1) for block in sweeps.blocks(len(self))])
        return (sums + self.loop_weight).astype(np.float32).clip(1e-30)[:, None]

    @cached_property
    def roots(self) -> np.ndarray:
        """Dividing by these before the steps and multiplying after gives the symmetric normalisation."""
        return np.sqrt(self.totals / self.totals.mean(dtype=float), dtype=np.float32).clip(1e-3)

    def means(self, source: Stored, rows: Rows) -> np.ndarray:
        edges = rows_of(self.adjacency, rows)
        if devices.name() != "cpu":
            from graphken.kernels.gpu.walks import product

            sums = product(edges, source.on_device)
        elif source.array.dtype == np.float16 or self.adjacency.nnz * self.columns_in_all >= WORTH_LOADING_NUMBA:
            from graphken.kernels.product import multiply_here

            sums = multiply_here(edges, source.array)
        else:
            sums = edges @ source.array
        if self.loops:
            sums += self.loop_weight * Stored(source.array[rows])[:]
        return np.divide(sums, self.totals[rows], out=sums)

    def step(self, source: Stored, each: Callable[[slice, np.ndarray], None] | None = None, *shared: Stored) -> Stored:
        """`each` sees every block of the result, and may write those rows of the `shared` matrices."""
        out, near = Stored.empty(len(self), source.width), at_hand(source)

        def fill(block: slice) -> None:
            out[block] = means = self.means(near, block)
            if each is not None:
                each(block, means)

        sweeps.sweep(
            fill,
            sweeps.blocks(len(self)),
            out.array,
            *(matrix.array for matrix in shared),
            threaded=devices.name() == "cpu",
        )
        workspace.release(source.array)
        return out


def at_hand(matrix: Stored) -> Stored:
    """A step reads rows at random, which is quicker from memory than through a file's map."""
    if not isinstance(matrix.array, np.memmap) or matrix.array.nbytes > workspace.current().budget / 3:
        return Stored(matrix.array)  # A copy on the device then lasts no longer than the step.
    from graphken.kernels.buffers import aligned

    copy = aligned(matrix.array.shape, matrix.array.dtype)
    for block in sweeps.blocks(len(matrix), 2**16):
        copy[block] = matrix.array[block]
        workspace.release(matrix.array[block])
    return Stored(copy)


def node_rows(data: EncodedGraph, name: str, block: Any, function: Callable[[Any], np.ndarray]) -> Stored:
    """`function` of a block of features, with a row for every node.

    In a typed graph a block describes one type. Other nodes get the mean of their neighbours that have a row.
    """
    count, width = block.shape
    # Narrow blocks become waves. A sparse one learns from more rows, and from all if a sample would miss its columns.
    cells = max(width, WAVES) if not sparse.issparse(block) else 32 if width <= 2**16 else 1
    own = Stored.of(lambda rows: function(workspace.read(block, rows)), count, cells)
    if count == data.node_count:
        return own
    start, walk = data.starts[name], Walk(data.undirected, False, own.width)
    filled, has_row = Stored.empty(len(walk), own.width), np.zeros((len(walk), 1), np.float32)
    has_row[start : start + count] = 1
    for cut in sweeps.blocks(len(walk)):
        places = np.arange(cut.start, cut.stop) - start
        filled[cut] = own[places.clip(0, count - 1)] * has_row[cut]
    for _ in range(2):
        filled, has_row = _spread(walk, filled, has_row)
    return filled


def _spread(walk: Walk, rows: Stored, has_row: np.ndarray) -> tuple[Stored, np.ndarray]:
    share, means = walk.means(Stored(has_row), slice(0, len(walk))), walk.step(rows)

    def merged(cut: Rows) -> np.ndarray:
        return np.where(has_row[cut], rows[cut], means[cut] / share[cut].clip(1e-9))

    return Stored.of(merged, len(walk), rows.width), np.maximum(has_row, share > 0)
