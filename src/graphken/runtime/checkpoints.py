"""Finished work on disk, found again by what it was made from, so that a killed run can go on."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from graphken.errors import InputError
from graphken.persistence import model_file
from graphken.persistence.model_file import State
from graphken.runtime import cluster, workspace
from graphken.version import __version__

FILE = "__file__"
OWN_FILE = 2**24  # bytes; among the rest of the state, a matrix would be copied three times


def fingerprint(value: Any) -> int:
    """Of arrays, sparse matrices and JSON values, nested in any way."""
    import xxhash

    def described(part: Any) -> Any:
        if sparse.issparse(part):
            return [part.shape, part.indptr, part.indices, part.data if part.data.strides != (0,) else None]
        if not isinstance(part, np.ndarray):
            return repr(part)
        rows, digest = np.atleast_1d(part), xxhash.xxh3_64()
        step = max(1, 2**24 * len(rows) // max(rows.nbytes, 1))
        for start in range(0, len(rows), step):
            digest.update(np.ascontiguousarray(block := rows[start : start + step]).data)
            workspace.release(block)
        return [part.shape, str(part.dtype), digest.hexdigest()]

    return xxhash.xxh3_64_intdigest(json.dumps(value, default=described).encode())


class Checkpoint:
    """It does nothing in a run that fits in memory."""

    def __init__(self, *made_from: Any) -> None:
        space = workspace.current()
        self.folder = None
        if space.resumable:
            key = fingerprint([__version__, cluster.rank(), cluster.size(), *made_from])
            self.folder = space.folder / f"kept-{key:016x}"
            space.checkpoints.append(self.folder)

    def load(self) -> State | None:
        """What was saved, if it is whole and every process has the same."""
        if self.folder is None:
            return None
        state, mark = None, 0
        with suppress(InputError, OSError, KeyError, ValueError):
            saved = model_file.read(self.folder / "state")
            found = _mapped_over(saved["state"], self._opened)
            if fingerprint(found) == saved["fingerprint"]:
                state, mark = found, saved["fingerprint"]
        return state if cluster.agree(mark) else None

    def save(self, state: State) -> None:
        if self.folder is None:
            return
        draft = Path(tempfile.mkdtemp(dir=workspace.scratch(self.folder.parent)))

        def linked(value: Any) -> Any:
            if isinstance(value, np.memmap):
                name = Path(str(value.filename)).name
                os.link(str(value.filename), draft / name)
            elif isinstance(value, np.ndarray) and value.ndim == 2 and value.nbytes >= OWN_FILE:
                value.tofile(draft / (name := str(id(value))))
            else:
                return value
            return {FILE: [name, value.shape, str(value.dtype)]}

        # Without a checkpoint the run is still right, so a disk that is full or has no links is no error here.
        with suppress(OSError):
            content = model_file.to_bytes({"state": _mapped_over(state, linked), "fingerprint": fingerprint(state)})
            (draft / "state").write_bytes(content)
            shutil.rmtree(self.folder, ignore_errors=True)
            draft.rename(self.folder)

    def _opened(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        (name, shape, dtype), own = value[FILE], workspace.new_file()
        own.unlink()
        os.link(self.folder / name, own)
        return workspace.mapped_file(own, tuple(shape), dtype)


def kept(compute: Callable[[], State], *made_from: Any) -> State:
    checkpoint = Checkpoint(*made_from)
    if (state := checkpoint.load()) is None:
        checkpoint.save(state := compute())
    return state


def _mapped_over(value: Any, function: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict) and FILE not in value:
        return {name: _mapped_over(part, function) for name, part in value.items()}
    return function(value)
