"""What each reader of many graphs hands to `read_graphs`."""

from collections.abc import Collection as Names
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from graphken.core.packed import PackedGraphs, codes_of, pack
from graphken.io.tables.table import Table

IGNORED = "not used: ignored"


@dataclass(frozen=True, eq=False)
class Collection:
    table: Table  # a row per graph; it may hold ids and labels
    packed: PackedGraphs
    roles: dict[str, dict[str, str]] = field(default_factory=dict)
    facts: dict[str, int] = field(default_factory=dict)
    problems: dict[int, str] = field(default_factory=dict)
    smiles: pd.Series | None = None
    blanks: tuple[object, ...] = ()  # labels that mean unlabelled by the format's own convention
    texts: dict[int, str] = field(default_factory=dict)


def collected(
    table: Table, owners: np.ndarray, ends: np.ndarray, nodes: pd.DataFrame, edges: pd.DataFrame, ignore: Names[str]
) -> Collection:
    """Pack the nodes' and edges' columns, less those in `ignore`."""
    ignored, frames, roles = {name.strip().casefold() for name in ignore}, [], {}
    for role, frame in (("nodes", nodes), ("edges", edges)):
        roles[role] = {
            name: IGNORED if name.casefold() in ignored else "number" if dtype.kind == "f" else "category"
            for name, dtype in frame.dtypes.items()
        }
        frames.append(frame[[name for name, use in roles[role].items() if use != IGNORED]])
    facts = {"self_loops_dropped": int(np.sum(ends[0] == ends[1]))}
    worded = (
        column.value_counts().index[:100].to_series()
        for _, column in frames[0].items()
        if column.dtype.kind not in "fbiu"
    )
    texts = {int(code): str(text) for values in worded for code, text in zip(codes_of(values), values, strict=True)}
    return Collection(table, pack(owners, len(table.frame), ends, *frames), roles, facts, texts=texts)


def numbered(values: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """The columns of a matrix, called `name 1`, `name 2` and so on."""
    return {f"{name} {place}": column for place, column in enumerate(values.T, 1)}
