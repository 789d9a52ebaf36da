"""A state as a safetensors file: its arrays as tensors, and the rest as a versioned JSON header. Never a pickle."""

import json
import zlib
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from graphken.errors import InputError

State = dict[str, Any]

FORMAT_VERSION = 1
HEADER, CHECKSUM = "graphken", "checksum"
ARRAY = "__array__"


def to_bytes(state: State) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in "biuf":
            raise InputError(f"A model can hold only arrays of numbers and JSON values, not {type(value).__name__}.")
        arrays[name := str(len(arrays))] = np.asarray(value, order="C")
        return {ARRAY: name}

    header = json.dumps({"version": FORMAT_VERSION, "state": state}, default=set_aside)
    return safetensors.numpy.save(arrays, {HEADER: header, CHECKSUM: _checksum(header, arrays)})


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> str:
    total = zlib.crc32(header.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].tobytes(), total)
    return str(total)


def read(path: str | PathLike[str]) -> State:
    try:
        with safetensors.safe_open(Path(path), "numpy") as file:
            metadata, arrays = file.metadata(), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        header = json.loads(
            metadata[HEADER], object_hook=lambda value: arrays[value[ARRAY]] if value.keys() == {ARRAY} else value
        )
        version, state = int(header["version"]), header["state"]
        if version <= FORMAT_VERSION and metadata[CHECKSUM] != _checksum(metadata[HEADER], arrays):
            raise ValueError("the checksum differs")
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error}") from error
    except (safetensors.SafetensorError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a graphken model, or is damaged or cut short.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version} and this graphken reads up to {FORMAT_VERSION}. Upgrade it.")
    return state
