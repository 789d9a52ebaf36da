"""Dropout whose mask is a hash of the position and a seed, so the backward pass needs no stored mask."""

from typing import Any

import numpy as np
from numba import prange

from graphken.kernels.buffers import empty_aligned
from graphken.kernels.lanes import load, store
from graphken.kernels.launch import BLOCKS, Shape, dropout_factors, inner, pair_key, row_zeros, threaded

TILE = 16  # values dropped at a time: one cache line


def drop(values: np.ndarray, rate: float, seed: int) -> np.ndarray:
    flat = np.ascontiguousarray(values, np.float32).reshape(1, -1)
    if flat.size < TILE:
        flat = np.pad(flat, ((0, 0), (0, TILE - flat.size)))
    out = empty_aligned(*flat.shape)
    _drop(Shape(1, TILE), flat, np.float32(rate), seed, out)
    return out[0, : values.size].reshape(values.shape)


@inner
def _drop_tiles(first: int, last: int, tile: Any, flat: Any, rate: Any, seed: int, out: Any) -> None:
    zeros = row_zeros(tile)
    for start in range(first * TILE, last * TILE, TILE):
        column = min(start, flat.shape[1] - TILE)  # The last tile overlaps the one before it.
        store(out, 0, column, load(flat, 0, column, zeros) * dropout_factors(pair_key(start, 0, seed), rate, zeros))


@threaded
def _drop(tile: Any, flat: Any, rate: Any, seed: int, out: Any) -> None:
    tiles = flat.shape[1] // TILE
    for block in prange(BLOCKS):
        index = np.int64(block)
        _drop_tiles(index * tiles // BLOCKS, (index + 1) * tiles // BLOCKS, tile, flat, rate, seed, out)
    if flat.shape[1] % TILE:
        _drop_tiles(tiles, tiles + 1, tile, flat, rate, seed, out)
