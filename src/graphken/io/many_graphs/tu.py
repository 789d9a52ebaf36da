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
MAX_EMPTY_GRAPHS = 10**6  # Without a file of labels, a wild graph number could claim any amount of memory.
FOLDER_DEPTH = 2  # The files are looked for this many folders down.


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


def _indicators(folder: Any, depth: int = FOLDER_DEPTH) -> list[Any]:
    """The indicator files in a folder of the disk or of a zip, or else those below it."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__"))]
    indicators = [entry for entry in entries if entry.name.endswith(INDICATOR)]
    if indicators or not depth:
        return indicators
    for entry in entries:
        if entry.is_dir():
            indicators += _indicators(entry, depth - 1)
    return indicators


def _only_indicator(root: Any, path: Path) -> Any:
    indicators = _indicators(root)
    if len(indicators) != 1:
        held = listing(file.name for file in indicators) or f"no file NAME{INDICATOR}"
        raise InputError(f"{path} holds {held}. A TU zip or folder needs exactly one; unpack any other zip.")
    return indicators[0]


def _beside(indicator: Any, part: str) -> Any:
    """The dataset's file NAME_part.txt."""
    return indicator.parent / f"{indicator.name.removesuffix(INDICATOR)}_{part}.txt"


def _read(root: Any, path: Path, ignore: Names[str]) -> Collection:
    indicator = _only_indicator(root, path)
    edge_file = _beside(indicator, "A")
    label_file = _beside(indicator, "graph_labels")
    owners = _numbers(indicator, np.int64, columns=1)[:, 0] - 1
    pairs = _numbers(edge_file, np.int64, columns=2) - 1
    node_count = len(owners)

    columns = {}
    blanks: tuple[str, ...] = ()
    if label_file.exists():
        labels = _numbers(label_file, float, columns=1)[:, 0]
        columns["label"] = labels
        count = len(labels)
        if set(np.unique(labels)) == {-1, 1}:  # Then -1 cannot mean unlabelled.
            blanks = ("",)
    else:
        count = min(owners.max(initial=-1) + 1, node_count + MAX_EMPTY_GRAPHS)
    _check(indicator, (owners < 0) | (owners >= count), f"graphs are numbered from 1 to {count:,}")
    _check(edge_file, ((pairs < 0) | (pairs >= node_count)).any(axis=1), f"nodes are numbered from 1 to {node_count:,}")
    _check(edge_file, owners[pairs[:, 0]] != owners[pairs[:, 1]], "this edge joins two different graphs")

    table = Table(pd.DataFrame(columns, index=range(1, count + 1)), str(path))
    nodes = _features(indicator, "node", node_count)
    edges = _features(indicator, "edge", len(pairs))
    collection = collected(table, owners, pairs.T, nodes, edges, ignore)
    if _beside(indicator, "graph_attributes").exists():
        collection.roles["graphs"] = {"graph attributes": "not used"}
    return replace(collection, blanks=blanks)


def _features(indicator: Any, noun: str, count: int) -> pd.DataFrame:
    """Of the nodes or the edges. The format calls their categories labels, and their numbers attributes."""
    columns: dict[str, np.ndarray] = {}
    for part, dtype in (("label", np.int64), ("attribute", float)):
        file = _beside(indicator, f"{noun}_{part}s")
        if file.exists():
            columns |= numbered(_numbers(file, dtype, rows=count), f"{noun} {part}")
    return pd.DataFrame(columns, index=range(count))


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
        needed = f"{columns} a line" if columns else f"{rows:,} lines"
        raise InputError(f"{file} has {len(values):,} lines of {values.shape[1]} values, but needs {needed}.")
    _check(file, np.isinf(values).any(axis=1), "a value is infinite")
    return values


def _check(file: Any, wrong: np.ndarray, rule: str) -> None:
    if wrong.any():
        raise InputError(f"{file}, line {wrong.argmax() + 1}: {rule}.")
