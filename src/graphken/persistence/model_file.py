"""A tree as a safetensors file with a versioned JSON header and a checksum. It is never a pickle.

Arrays are tensors. So are lists of plain values, such as ids and vocabularies, since the header holds at most 100 MB.
"""

import json
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from graphken.errors import InputError
from graphken.persistence.codec import StateError, Tree, holds_only_scalars
from graphken.persistence.migrations import MIGRATIONS

FORMAT_VERSION = 2

# Keys of the file's metadata.
HEADER = "graphken"
CHECKSUM = "checksum"

# In the header, a mapping with only one of these keys stands for the tensor that it names.
ARRAY = "__array__"
LIST = "__list__"  # the tensor holds JSON text

Tensors = dict[str, np.ndarray]


def to_bytes(tree: Tree) -> bytes:
    tensors: Tensors = {}
    header = json.dumps({"version": FORMAT_VERSION, "state": _with_references(tree, tensors)})
    return safetensors.numpy.save(tensors, {HEADER: header, CHECKSUM: _checksum(header, tensors)})


def read(path: str | PathLike[str]) -> Tree:
    """The file's tree, migrated to the current format."""
    version, tree = _read_as_written(path)
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version} and this graphken reads up to {FORMAT_VERSION}. Upgrade it.")
    try:
        for older in range(version, FORMAT_VERSION):
            tree = MIGRATIONS[older](tree)
    except StateError as error:
        raise damaged(path, error) from error
    return tree


def damaged(path: str | PathLike[str], error: StateError) -> InputError:
    return InputError(f"{path} is a damaged model file: {error}. Fit the model again.")


def _with_references(tree: Tree, tensors: Tensors) -> Any:
    """The tree without its arrays and lists of plain values, which are added to `tensors`."""
    name = str(len(tensors))
    if isinstance(tree, np.ndarray) and tree.dtype.kind in "biuf":
        tensors[name] = np.asarray(tree, order="C")
        return {ARRAY: name}
    if isinstance(tree, dict):
        return {key: _with_references(value, tensors) for key, value in tree.items()}
    if isinstance(tree, list) and tree and holds_only_scalars(tree):
        tensors[name] = np.frombuffer(json.dumps(tree, separators=(",", ":")).encode(), np.uint8)
        return {LIST: name}
    if isinstance(tree, list):
        return [_with_references(value, tensors) for value in tree]
    if isinstance(tree, str | int | float | None):
        return tree
    raise InputError(f"A model can hold only arrays of numbers and JSON values, not {type(tree).__name__}.")


def _checksum(header: str, tensors: Tensors) -> str:
    total = zlib.crc32(header.encode())
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].tobytes(), total)
    return str(total)


class _Record(dict[str, Any]):
    """A mapping from a file. A migration that asks for a key which it lacks has found damage, and not a bug."""

    def __missing__(self, key: str) -> Any:
        raise StateError(f"it lacks {key!r}")


def _read_as_written(path: str | PathLike[str]) -> tuple[int, Tree]:
    def resolved(mapping: dict[str, Any]) -> Any:
        if mapping.keys() == {ARRAY}:
            return tensors[mapping[ARRAY]]
        if mapping.keys() == {LIST}:
            return json.loads(tensors[mapping[LIST]].tobytes())
        return _Record(mapping)

    try:
        with safetensors.safe_open(Path(path), "numpy") as file:
            metadata = file.metadata()
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        header = json.loads(metadata[HEADER], object_hook=resolved)
        version = int(header["version"])
        if version < 1:
            raise ValueError("there is no such version")
        # A later format may have another checksum.
        if version <= FORMAT_VERSION and metadata[CHECKSUM] != _checksum(metadata[HEADER], tensors):
            raise ValueError("the checksum differs")
        return version, header["state"]
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error}") from error
    except (safetensors.SafetensorError, KeyError, RecursionError, StateError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a graphken model, or is damaged or cut short.") from error
