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
KEPT_DAYS = 7


@dataclass(eq=False)
class Workspace:
    budget: int
    given_folder: Path | None = None
    held: int = 0
    resumable: bool = False  # Set for a run that is large enough to use the disk.
    checkpoints: list[Path] = field(default_factory=list)

    @property
    def folder(self) -> Path:
        return (self.given_folder or cache_folder()) / "graphken-work"


def parsed_size(size: str | int | None) -> int:
    found = re.fullmatch(
        r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?b?)?", str(DEFAULT_MEMORY if size is None else size).strip().lower()
    )
    if not found or not float(found[1]) or (not found[2] and float(found[1]) < 2**10):
        raise InputError(f"--memory must be a size with its unit, such as 500M or 8G, not {size!r}.")
    return int(float(found[1]) * 1024 ** " kmgt".index(found[2] or " "))


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("GRAPHKEN_CACHE") or user_cache_path("graphken"))


_default = Workspace(parsed_size(None))
_current: ContextVar[Workspace] = ContextVar("workspace", default=_default)


def current() -> Workspace:
    return _current.get()


@contextmanager
def opened(memory: str | int | None, folder: str | PathLike[str] | None) -> Iterator[None]:
    """Checkpoints outlive a failure, so that the same work can go on from them."""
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
    if size > IN_MEMORY * space.budget:
        space.resumable = True
        scratch(space.folder)
        saved = sum(path.stat().st_size for path in space.folder.glob("kept-*/*"))
        _check_room(size - saved - IN_MEMORY * space.budget, space.folder)


def _check_room(size: float, folder: Path) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"This needs about {size / 2**30:,.1f} GiB of disk in {folder}, which has {free / 2**30:,.1f} GiB free. "
            "Make room, name another folder with --work, or raise --memory."
        )


@cache
def scratch(folder: Path) -> Path:
    """This process's own folder. Those of killed processes, and old checkpoints, are cleared first."""
    from filelock import FileLock, Timeout

    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for path in folder.glob("run-*/lock"):
            with suppress(Timeout, OSError), FileLock(path, timeout=0):
                shutil.rmtree(path.parent, ignore_errors=True)
        for path in folder.glob("kept-*"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > KEPT_DAYS * 86_400:
                    shutil.rmtree(path, ignore_errors=True)
        own = Path(tempfile.mkdtemp(prefix="run-", dir=folder))
        lock = FileLock(own / "lock").acquire().lock
    except OSError as error:
        raise InputError(f"Cannot work in {folder}: {error.strerror}. Name another folder with --work.") from error
    atexit.register(shutil.rmtree, own, ignore_errors=True)
    atexit.register(lock.release)
    return own


def empty(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    space, size = current(), math.prod(shape) * np.dtype(dtype).itemsize
    if not size or space.held + size <= IN_MEMORY * space.budget:
        array, space.held = np.empty(shape, dtype), space.held + size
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
    if not isinstance(rows, slice) and len(rows) and (np.diff(rows) == 1).all():
        rows = slice(rows[0], rows[-1] + 1)
    if isinstance(rows, slice):
        values = np.array(array[rows])
        release(array[rows])
        return values
    values, order = np.empty((len(rows), *array.shape[1:]), array.dtype), np.argsort(rows)
    for places in (
        np.split(order, np.flatnonzero(np.diff(rows[order] * array.strides[0] >> 25)) + 1) if len(rows) else ()
    ):
        values[places] = array[rows[places]]
        release(array[rows[places[0]] : rows[places[-1]] + 1])
    return values


def release(array: Any) -> None:
    """Pages of a file count as the process's memory until it lets them go."""
    if (mapping := _map_of(array)) is not None and array.size and hasattr(mmap, "MADV_DONTNEED"):
        low, high = np.subtract(np.lib.array_utils.byte_bounds(array), np.frombuffer(mapping, np.uint8).ctypes.data)
        low -= low % 2**21  # The system maps the pages around a wanted one too.
        mapping.madvise(mmap.MADV_DONTNEED, int(low), int(high - low))


def _map_of(array: Any) -> mmap.mmap | None:
    """Only a read-only map: letting go of a private one would lose its changes."""
    while isinstance(array, np.ndarray) and array.base is not None:
        if isinstance(array.base, mmap.mmap):
            return array.base if getattr(array, "mode", None) == "r" else None
        array = array.base
    return None
