"""Finished work on disk, found again by what it was made from, so that a killed run can go on."""

import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from graphken.errors import InputError
from graphken.persistence import model_file
from graphken.persistence.codec import StateError, Tree, from_tree, to_tree
from graphken.runtime import cluster, workspace
from graphken.version import __version__

State = TypeVar("State")

FILE = "__file__"  # A mapping with this key stands for an array that has a file to itself.
OWN_FILE = 2**24  # bytes; among the rest of the state, a matrix would be copied three times
BYTES_HASHED_AT_ONCE = 2**24


def fingerprint(value: Any) -> int:
    """A hash of arrays, sparse matrices, dataclasses and JSON values, nested in any way."""
    import xxhash

    def described(part: Any) -> Any:
        if sparse.issparse(part):
            all_ones = part.data.strides == (0,)
            return [part.shape, part.indptr, part.indices, None if all_ones else part.data]
        if dataclasses.is_dataclass(part):
            return [type(part).__name__, to_tree(part)]
        if not isinstance(part, np.ndarray):
            return repr(part)
        rows = np.atleast_1d(part)
        step = max(1, BYTES_HASHED_AT_ONCE * len(rows) // max(rows.nbytes, 1))
        digest = xxhash.xxh3_64()
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            digest.update(np.ascontiguousarray(block).data)
            workspace.release(block)
        return [part.shape, str(part.dtype), digest.hexdigest()]

    return xxhash.xxh3_64_intdigest(json.dumps(value, default=described).encode())


class Checkpoint:
    """It does nothing in a run that fits in memory."""

    def __init__(self, *made_from: Any) -> None:
        space = workspace.current()
        self.folder = None
        if space.resumable:
            key = fingerprint([__version__, model_file.FORMAT_VERSION, cluster.rank(), cluster.size(), *made_from])
            self.folder = space.folder / f"kept-{key:016x}"
            space.checkpoints.append(self.folder)

    def load(self, state_type: Any = Any) -> Any:
        """What was saved, if it is whole and every process has the same. Otherwise None."""
        if self.folder is None:
            return None
        state = None
        mark = 0
        with suppress(InputError, KeyError, OSError, StateError, ValueError):
            saved = model_file.read(self.folder / "state")
            tree = _mapped_over(saved["state"], self._opened)
            if fingerprint(tree) == saved["fingerprint"]:
                state = from_tree(tree, state_type)
                mark = saved["fingerprint"]
        return state if cluster.agree(mark) else None

    def save(self, state: Any) -> None:
        if self.folder is None:
            return
        tree = to_tree(state)
        draft = Path(tempfile.mkdtemp(dir=workspace.scratch(self.folder.parent)))

        def in_a_file(value: Any) -> Any:
            if isinstance(value, np.memmap):
                name = Path(str(value.filename)).name
                os.link(str(value.filename), draft / name)
            elif isinstance(value, np.ndarray) and value.ndim == 2 and value.nbytes >= OWN_FILE:
                name = str(id(value))
                value.tofile(draft / name)
            else:
                return value
            return {FILE: [name, list(value.shape), str(value.dtype)]}

        # Without a checkpoint the run is still right, so a disk that is full or has no links is no error here.
        with suppress(OSError):
            content = model_file.to_bytes({"state": _mapped_over(tree, in_a_file), "fingerprint": fingerprint(tree)})
            (draft / "state").write_bytes(content)
            shutil.rmtree(self.folder, ignore_errors=True)
            draft.rename(self.folder)

    def _opened(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        name, shape, dtype = value[FILE]
        link = workspace.new_file()
        link.unlink()
        os.link(self.folder / name, link)
        return workspace.mapped_file(link, tuple(shape), dtype)


def kept(compute: Callable[[], State], *made_from: Any, state_type: Any = Any) -> State:
    """The result of `compute`, which is called only if no earlier run finished it from the same inputs."""
    checkpoint = Checkpoint(*made_from)
    state = checkpoint.load(state_type)
    if state is None:
        state = compute()
        checkpoint.save(state)
    return state


def _mapped_over(tree: Tree, function: Callable[[Any], Any]) -> Tree:
    if isinstance(tree, dict) and FILE not in tree:
        return {name: _mapped_over(part, function) for name, part in tree.items()}
    return function(tree)
