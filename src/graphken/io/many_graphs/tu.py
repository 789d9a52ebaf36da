"""The TU format (Morris et al., 2020): NAME_A.txt, NAME_graph_indicator.txt and optional files, zipped or not."""

import zipfile
import zlib
from collections.abc import Collection as Names
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphken.errors import InputError, listing, reason_of
from graphken.io.archives import check_unpacked_size
from graphken.io.many_graphs.collection import Collection, collected, numbered
from graphken.io.tables.table import Table

INDICATOR = "_graph_indicator.txt"
MAX_EMPTY_GRAPHS = 10**6


def holds_tu(folder: Path) -> bool:
    return bool(_indicators(folder))


def read_tu(path: Path, ignore: Names[str]) -> Collection:
    try:
        if path.is_dir():
            return _read(path, path, ignore)
        check_unpacked_size(path, "Unpack it yourself.")
        with zipfile.ZipFile(path) as archive:
            return _read(zipfile.Path(archive), path, ignore)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {reason_of(error)}.") from error


def _indicators(folder: Any, depth: int = 2) -> list[Any]:
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__"))]
    here = [entry for entry in entries if entry.name.endswith(INDICATOR)]
    below = (found for entry in entries if depth and entry.is_dir() for found in _indicators(entry, depth - 1))
    return here or list(below)


def _read(root: Any, path: Path, ignore: Names[str]) -> Collection:
    found = _indicators(root)
    if len(found) != 1:
        held = f"holds {listing(file.name for file in found)}" if found else f"holds no file NAME{INDICATOR}"
        raise InputError(f"{path} {held}. A TU zip or folder needs exactly one; unpack any other zip.")

    def file(part: str) -> Any:
        return found[0].parent / f"{found[0].name.removesuffix(INDICATOR)}_{part}.txt"

    def features(of: str, count: int) -> pd.DataFrame:
        columns: dict[str, np.ndarray] = {}
        for part, dtype in (("label", np.int64), ("attribute", float)):
            if (source := file(f"{of}_{part}s")).exists():
                columns |= numbered(_numbers(source, dtype, rows=count), f"{of} {part}")
        return pd.DataFrame(columns, index=range(count))

    owners, pairs = _numbers(found[0], np.int64, 1)[:, 0] - 1, _numbers(file("A"), np.int64, 2) - 1
    labels = _numbers(file("graph_labels"), float, 1)[:, 0] if file("graph_labels").exists() else None
    count = len(labels) if labels is not None else min(owners.max(initial=-1) + 1, len(owners) + MAX_EMPTY_GRAPHS)
    _check(found[0], (owners < 0) | (owners >= count), f"graphs are numbered from 1 to {count:,}")
    _check(file("A"), ((pairs < 0) | (pairs >= len(owners))).any(1), f"nodes are numbered from 1 to {len(owners):,}")
    _check(file("A"), owners[pairs[:, 0]] != owners[pairs[:, 1]], "this edge joins two different graphs")
    table = Table(pd.DataFrame({} if labels is None else {"label": labels}, index=range(1, count + 1)), str(path))
    read = collected(table, owners, pairs.T, features("node", len(owners)), features("edge", len(pairs)), ignore)
    if file("graph_attributes").exists():
        read.roles["graphs"] = {"graph attributes": "not used"}
    two_signs = labels is not None and set(np.unique(labels)) == {-1, 1}  # Then -1 cannot mean unlabelled.
    return replace(read, blanks=("",) * two_signs)


def _numbers(file: Any, dtype: type, columns: int | None = None, rows: int | None = None) -> np.ndarray:
    if not file.exists():
        raise InputError(f"{file} is missing.")
    try:
        with file.open("rb") as stream, np.errstate(invalid="ignore"):
            values = pd.read_csv(stream, header=None, dtype=dtype, skipinitialspace=True).to_numpy()
    except pd.errors.EmptyDataError:
        values = np.zeros((0, columns or 0), dtype)
    except (ValueError, OverflowError) as error:
        kind = "numbers" if dtype is float else "whole numbers"
        raise InputError(f"{file} must hold {kind} with commas between them: {str(error).strip()}.") from error
    if columns not in (None, values.shape[1]) or rows not in (None, len(values)):
        raise InputError(
            f"{file} has {len(values):,} lines of {values.shape[1]} values, "
            + (f"but needs {columns} a line." if columns else f"but needs {rows:,} lines.")
        )
    _check(file, np.isinf(values).any(1), "a value is infinite")
    return values


def _check(file: Any, wrong: np.ndarray, rule: str) -> None:
    if wrong.any():
        raise InputError(f"{file}, line {wrong.argmax() + 1}: {rule}.")
