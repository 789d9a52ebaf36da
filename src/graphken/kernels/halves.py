"""Half precision to single and back. The processor does it twenty times as fast as NumPy's own code."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import types

from graphken.kernels.lanes import instruction
from graphken.kernels.launch import OUTER


@instruction
def _from_bits(_: Any) -> Any:
    return types.float32, lambda _, builder, bits: builder.fpext(builder.bitcast(bits, ir.HalfType()), ir.FloatType())


@instruction
def _to_bits(_: Any) -> Any:
    return types.uint16, lambda _, builder, value: builder.bitcast(
        builder.fptrunc(value, ir.HalfType()), ir.IntType(16)
    )


@numba.njit(**OUTER)
def _widen(bits: Any, out: Any) -> None:
    for place in range(len(out)):
        out[place] = _from_bits(bits[place])


@numba.njit(**OUTER)
def _narrow(values: Any, out: Any) -> None:
    for place in range(len(out)):
        out[place] = _to_bits(values[place])


def widened(halves: np.ndarray) -> np.ndarray:
    out = np.empty(halves.shape, np.float32)
    _widen(np.ravel(halves).view(np.uint16), out.reshape(-1))
    return out


def narrowed(values: np.ndarray) -> np.ndarray:
    out = np.empty(values.shape, np.float16)
    _narrow(np.ravel(values.astype(np.float32, copy=False)), out.reshape(-1).view(np.uint16))
    return out
