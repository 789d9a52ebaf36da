"""Room for large arrays: memory while the budget allows, and files beyond it.

Code reads and writes such arrays a block of rows at a time, through `read` and `write`, and never learns which
they are. So the budget changes no answer.
"""

import atexit
import math
import mmap
import os
import re
import shutil
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from graphken.errors import InputError

DEFAULT_MEMORY = "2G"
IN_MEMORY = 0.25  # of the budget; the rest is for the blocks being worked on
KEPT_DAYS = 7  # An older checkpoint is deleted.
SECONDS_PER_DAY = 86_400
SIZE_PATTERN = re.compile(r"(?P<number>\d+\.?\d*|\.\d+)\s*(?:(?P<unit>[kmgt])i?b?)?")
UNIT_BYTES = {None: 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
SMALLEST_BARE_SIZE = 2**10  # A smaller number with no unit was surely not meant as bytes.
WINDOW_BYTES = 2**25  # Scattered rows are read from this much of a file at a time.
MAPPED_AROUND_BYTES = 2**21  # The system maps the pages around a wanted one too, within such a stretch.


@dataclass(eq=False)
class Workspace:
    """One run's budget, and how much of it is in use."""

    budget: int  # in bytes
    given_folder: Path | None = None
    held: int = 0  # bytes of the arrays from `empty` that are in memory now
    resumable: bool = False  # Set for a run that is large enough to use the disk.
    checkpoints: list[Path] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return (self.given_folder or cache_folder()) / "graphken-work"

    @property
    def room_in_memory(self) -> float:
        """The bytes that whole arrays may take together."""
        return IN_MEMORY * self.budget


def parsed_size(size: str | int | None) -> int:
    """The bytes in a size such as "500M" or "8 GiB"."""
    text = str(DEFAULT_MEMORY if size is None else size).strip().lower()
    if match := SIZE_PATTERN.fullmatch(text):
        number = float(match["number"])
        unit = match["unit"]
        if number > 0 and (unit is not None or number >= SMALLEST_BARE_SIZE):
            return int(number * UNIT_BYTES[unit])
    raise InputError(f"--memory must be a size with its unit, such as 500M or 8G, not {size!r}.")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("GRAPHKEN_CACHE") or user_cache_path("graphken"))


_default = Workspace(parsed_size(None))
_current: ContextVar[Workspace] = ContextVar("workspace", default=_default)


def current() -> Workspace:
    return _current.get()


@contextmanager
def opened(memory: str | int | None, folder: str | PathLike[str] | None) -> Iterator[None]:
    """Give the code inside a workspace. Checkpoints outlive a failure, so that the same work can go on from them."""
    space = Workspace(parsed_size(memory), None if folder is None else Path(folder).absolute())
    token = _current.set(space)
    try:
        yield
    finally:
        _current.reset(token)
    for checkpoint in space.checkpoints:
        shutil.rmtree(checkpoint, ignore_errors=True)


def require(size: int) -> None:
    """Refuse now a run whose arrays would not fit on the disk."""
    space = current()
    if size > space.room_in_memory:
        space.resumable = True
        scratch(space.folder)
        saved = sum(path.stat().st_size for path in space.folder.glob("kept-*/*"))
        _check_room(size - saved - space.room_in_memory, space.folder)


def _check_room(size: float, folder: Path) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise InputError(
            f"This needs about {size / 2**30:,.1f} GiB of disk in {folder}, which has {free / 2**30:,.1f} GiB free. "
            "Make room, name another folder with --work, or raise --memory."
        )


@cache
def scratch(folder: Path) -> Path:
    """This process's own folder. Those of killed processes, and old checkpoints, are cleared first."""
    from filelock import FileLock

    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _clear_killed_runs(folder)
        _clear_old_checkpoints(folder)
        run_folder = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
        lock = FileLock(run_folder / "lock")
        lock.acquire()
    except OSError as error:
        raise InputError(f"Cannot work in {folder}: {error.strerror}. Name another folder with --work.") from error
    atexit.register(shutil.rmtree, run_folder, ignore_errors=True)
    atexit.register(lock.release)
    return run_folder


def _clear_killed_runs(folder: Path) -> None:
    """A process holds its folder's lock for as long as it lives."""
    from filelock import FileLock, Timeout

    for lock_file in folder.glob("run-*/lock"):
        with suppress(Timeout, OSError), FileLock(lock_file, timeout=0):
            shutil.rmtree(lock_file.parent, ignore_errors=True)


def _clear_old_checkpoints(folder: Path) -> None:
    for checkpoint in folder.glob("kept-*"):
        with suppress(FileNotFoundError):
            if time.time() - checkpoint.stat().st_mtime > KEPT_DAYS * SECONDS_PER_DAY:
                shutil.rmtree(checkpoint, ignore_errors=True)


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array to fill through `write`: in memory if there is room, and otherwise in a file."""
    space = current()
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size == 0 or space.held + size <= space.room_in_memory:
        array = np.empty(shape, dtype)
        space.held += size
        weakref.finalize(array, _give_back, space, size)
        return array
    path = new_file()
    _check_room(size, space.folder)
    os.truncate(path, size)
    return mapped_file(path, shape, dtype)


def new_file() -> Path:
    handle, name = tempfile.mkstemp(dir=scratch(current().folder))
    os.close(handle)
    return Path(name)


def mapped_file(path: Path, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """The file goes when the array does."""
    array = np.memmap(path, dtype, "r", shape=shape)
    weakref.finalize(array.base, _remove, path)
    return array


def _give_back(space: Workspace, size: int) -> None:
    space.held -= size


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def write(array: np.ndarray, start: int, values: np.ndarray) -> None:
    """Rows from `start` on. A file is not written through its map, where a full disk would kill the process."""
    if not isinstance(array, np.memmap):
        array[start : start + len(values)] = values
        return
    try:
        with Path(str(array.filename)).open("r+b") as file:
            file.seek(start * array.strides[0])
            file.write(np.ascontiguousarray(values, array.dtype).data)
    except OSError as error:
        raise InputError(
            f"Cannot write to {array.filename}: {error.strerror}. Name another folder with --work."
        ) from error


def read(array: Any, rows: slice | np.ndarray) -> Any:
    """Rows of any matrix. Those of a file are copied, and its pages let go."""
    if _map_of(array) is None:
        return array[rows]
    if isinstance(rows, slice):
        return _read_run(array, rows)
    if len(rows) and (np.diff(rows) == 1).all():
        return _read_run(array, slice(rows[0], rows[-1] + 1))
    return _read_scattered(array, rows)


def _read_run(array: np.ndarray, rows: slice) -> np.ndarray:
    values = np.array(array[rows])
    release(array[rows])
    return values


def _read_scattered(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """In the file's order, letting go of each window before the next."""
    values = np.empty((len(rows), *array.shape[1:]), array.dtype)
    if not len(rows):
        return values
    in_file_order = np.argsort(rows)
    windows = rows[in_file_order] * array.strides[0] // WINDOW_BYTES
    window_starts = np.flatnonzero(np.diff(windows)) + 1
    for positions in np.split(in_file_order, window_starts):
        window_rows = rows[positions]
        values[positions] = array[window_rows]
        release(array[window_rows[0] : window_rows[-1] + 1])
    return values


def release(array: Any) -> None:
    """Pages of a file count as the process's memory until it lets them go."""
    mapping = _map_of(array)
    if mapping is None or not array.size or not hasattr(mmap, "MADV_DONTNEED"):
        return
    map_address = np.frombuffer(mapping, np.uint8).ctypes.data
    first_address, end_address = np.lib.array_utils.byte_bounds(array)
    start = first_address - map_address
    start -= start % MAPPED_AROUND_BYTES
    stop = end_address - map_address
    mapping.madvise(mmap.MADV_DONTNEED, start, stop - start)


def _map_of(array: Any) -> mmap.mmap | None:
    """Only a read-only map: letting go of a private one would lose its changes."""
    while isinstance(array, np.ndarray) and array.base is not None:
        if isinstance(array.base, mmap.mmap):
            return array.base if getattr(array, "mode", None) == "r" else None
        array = array.base
    return None
