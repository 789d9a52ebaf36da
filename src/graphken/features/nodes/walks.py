"""Rows of features averaged over edges, a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from graphken.core.adjacency import rows_of
from graphken.features.nodes.stored import Stored
from graphken.kernels.propagate import WORTH_LOADING_NUMBA
from graphken.runtime import devices, sweeps, workspace
from graphken.runtime.sweeps import Rows

WEIGHTS_FOR_MEDIAN = 2**22
SMALLEST_ROOT = 1e-3  # so that dividing by it stays within half precision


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
        if not self.loops:
            return np.float32(0)
        weights = self.adjacency.data[:: self.adjacency.nnz // WEIGHTS_FOR_MEDIAN + 1]
        return np.float32(np.median(weights) if len(weights) else 1)

    @cached_property
    def totals(self) -> np.ndarray:
        """Each node's weights summed, as a column."""
        all_ones = self.adjacency.data.strides == (0,)
        if all_ones:
            sums = np.diff(self.adjacency.indptr)
        else:
            sums = np.concatenate([rows_of(self.adjacency, block).sum(axis=1) for block in sweeps.blocks(len(self))])
        return (sums + self.loop_weight).astype(np.float32).clip(min=1e-30)[:, None]

    @cached_property
    def roots(self) -> np.ndarray:
        """Dividing by these before the steps and multiplying after gives the symmetric normalisation."""
        return np.sqrt(self.totals / self.totals.mean(dtype=float), dtype=np.float32).clip(min=SMALLEST_ROOT)

    def means(self, source: Stored, rows: Rows) -> np.ndarray:
        """One step, for some rows."""
        sums = self._product(rows_of(self.adjacency, rows), source)
        if self.loops:
            sums += self.loop_weight * Stored(source.array[rows])[:]
        return np.divide(sums, self.totals[rows], out=sums)

    def step(self, source: Stored, each: Callable[[slice, np.ndarray], None] | None = None, *shared: Stored) -> Stored:
        """`each` sees every block of the result, and may write those rows of the `shared` matrices."""
        result = Stored.empty(len(self), source.width, source.half)
        source_at_hand = source.at_hand()

        def fill(block: slice) -> None:
            means = self.means(source_at_hand, block)
            result[block] = means
            if each is not None:
                each(block, means)

        written = [matrix.array for matrix in (result, *shared)]
        sweeps.sweep(fill, sweeps.blocks(len(self)), *written, threaded=devices.name() == "cpu")
        workspace.release(source.array)
        return result

    def _product(self, edges: sparse.csr_array, source: Stored) -> np.ndarray:
        if devices.name() != "cpu":
            from graphken.kernels.gpu.walks import product

            return product(edges, source.on_device)
        if source.half or self.adjacency.nnz * self.columns_in_all >= WORTH_LOADING_NUMBA:
            from graphken.kernels.product import multiply_here

            return multiply_here(edges, source.array)
        return edges @ source.array
