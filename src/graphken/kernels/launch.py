"""What every kernel shares: compile options, compile-time shapes and work blocks."""

import sys
import threading
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

from graphken.kernels.lanes import Lanes, instruction, uniform, where_positive
from graphken.runtime import threads

BLOCKS = 64  # Fixed, so that sums over blocks do not depend on the number of threads.
PREFETCH_AHEAD = 12  # edges between asking for a row and reading it
EDGES_PER_ROW = 4  # A row costs about as much as this many edges.

# Numba's cache watches only the file of the cached function, so the other files' content goes into its key.
_SOURCE_DIGEST = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
_ONE_LAUNCH_AT_A_TIME = threading.Lock()  # Numba's fallback thread pool aborts on concurrent launches.


def _can_cache() -> bool:
    """Numba refuses to wrap a cached function if neither the package nor the user's home has a folder to write in."""
    try:
        numba.njit(lambda: None, cache=True)
    except RuntimeError:
        return False
    return True


# Inner functions borrow their arrays: reference counts would cost an atomic write on every edge.
INNER = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
OUTER = {"cache": _can_cache(), "nogil": True, "no_cfunc_wrapper": True}
inlined = numba.njit(forceinline=True, **INNER)
inner = numba.njit(**INNER)


def threaded(function: Callable[..., None]) -> Callable[..., None]:
    """Compile a `prange` over blocks, cached on disk. One thread gets a plain loop, which compiles sooner."""
    plain = FunctionType(function.__code__, function.__globals__)
    plain.__qualname__ += "_alone"  # The cache tells functions apart by name, and not by options.
    parallel = numba.njit(function, parallel=True, **OUTER)
    serial = numba.njit(plain, parallel=False, **OUTER)

    def launch(*arguments: Any) -> None:
        if threads.alone():
            serial(*arguments)
            return
        with _ONE_LAUNCH_AT_A_TIME:
            before = _start_pool()
            numba.set_num_threads(min(threads.limit() or before, before))
            try:
                parallel(*arguments)
            finally:
                numba.set_num_threads(before)

    return launch


def _start_pool() -> int:
    """Numba's thread count. Its first call starts the pool, which overwrites torch's count if they share OpenMP."""
    torch = sys.modules.get("torch")
    wanted = torch.get_num_threads() if torch else 0
    count = numba.get_num_threads()
    if torch and torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return count


@dataclass(frozen=True)
class Shape:
    """What a kernel is compiled for. Numba sees it as a type, so each shape gets its own cached code."""

    heads: int
    width: int
    score: str = ""  # the name of an `EdgeScore`


class ShapeType(types.Dummy):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        super().__init__(f"Shape_{shape.score}_{shape.heads}x{shape.width}_{_SOURCE_DIGEST}")


_shape_type = cache(ShapeType)
register_model(ShapeType)(models.OpaqueModel)
typeof_impl.register(Shape)(lambda shape, _: _shape_type(shape))
unbox(ShapeType)(lambda _, __, unboxer: NativeValue(unboxer.context.get_dummy_value()))


def _zeros(count: int) -> Any:
    return Lanes(count), lambda *_: ir.Constant(ir.VectorType(ir.FloatType(), Lanes(count).held), None)


@instruction
def head_zeros(kind: ShapeType) -> Any:
    return _zeros(kind.shape.heads)


@instruction
def row_zeros(kind: ShapeType) -> Any:
    return _zeros(kind.shape.heads * kind.shape.width)


@instruction
def lane_count(lanes: Lanes) -> Any:
    return types.int64, lambda *_: ir.IntType(64)(lanes.count)


@instruction
def entry(vector: Any, place: Any, default: Any) -> Any:
    """vector[place], or the default when the vector is None."""
    if vector == types.none:
        return default, lambda _, __, ___, ____, value: value

    def emit(context: Any, builder: Any, array: Any, place: Any, _: Any) -> Any:
        return builder.load(builder.gep(context.make_array(vector)(context, builder, array).data, [place]))

    return vector.dtype, emit


@inlined
def upcoming(others: Any, place: int) -> int:
    """The node whose row is worth prefetching now."""
    return entry(others, min(place + PREFETCH_AHEAD, len(others) - 1), 0)


@inlined
def pair_key(first: int, second: int, seed: int) -> Any:
    """A hash of two indices and a seed: a dropout mask is drawn again from it instead of being stored."""
    key = (np.uint64(first) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)) ^ np.uint64(second)
    return (key * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(32)


@inlined
def dropout_factors(key: Any, rate: Any, like: Any) -> Any:
    """Per lane, 0 with probability `rate` and otherwise 1 / (1 - rate)."""
    return where_positive(rate - uniform(key, like), 0.0, np.float32(1) / (np.float32(1) - rate))


def balanced_blocks(starts: np.ndarray) -> np.ndarray:
    """Row bounds of BLOCKS runs of CSR rows that hold about the same work."""
    work = starts + EDGES_PER_ROW * np.arange(len(starts))
    return np.searchsorted(work, np.arange(BLOCKS + 1) * work[-1] // BLOCKS)
