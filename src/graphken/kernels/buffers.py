"""Output buffers for kernels. Freed ones are used again, as page faults on fresh memory can outlast a sweep."""

import math
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np

LINE = 64  # bytes in a cache line
SMALLEST = 2**15  # floats; smaller buffers are not kept
LARGEST = 2**25  # floats; larger buffers are not kept
LARGE = 2**22  # Small buffers are kept apart, or they would push out the large ones, which cost most to replace.
# A training step frees about this many between two that it needs of one size. At worst they hold 1.25 GiB.
_small_spares: deque[memoryview] = deque(maxlen=16)
_large_spares: deque[memoryview] = deque(maxlen=8)

EXTRA_ROOM = 1 / 16  # A new buffer is longer by this share, for batches that vary in size.
MOST_WASTE = 1 / 4  # A spare buffer serves if it is longer by at most this share.


def empty_aligned(*shape: int) -> np.ndarray:
    """An unfilled float32 array that starts on a cache line."""
    size = math.prod(shape)
    if not SMALLEST <= size <= LARGEST:
        return aligned(shape, np.float32)
    spare = _large_spares if size >= LARGE else _small_spares
    roomy = size + int(size * EXTRA_ROOM)
    memory = _reused(spare, size) or aligned((roomy,), np.float32).data
    # Made over a memoryview, this array is the base of all its views, so it dies only after the last of them.
    lease = np.frombuffer(memory, np.float32)
    weakref.finalize(lease, spare.append, memory).atexit = False
    return lease[:size].reshape(shape)


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """From NumPy, which asks for huge pages; torch does not."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + LINE, np.uint8)
    start = -buffer.ctypes.data % LINE
    return buffer[start : start + size].view(dtype).reshape(shape)


def _reused(spare: deque[memoryview], size: int) -> memoryview | None:
    with suppress(IndexError):  # Another thread may take the last one. Each pop hands a buffer to one caller only.
        for _ in range(len(spare)):
            memory = spare.pop()
            if size <= len(memory) <= size + size * MOST_WASTE:
                return memory
            spare.appendleft(memory)
    return None
