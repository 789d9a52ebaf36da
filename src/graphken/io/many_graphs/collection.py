"""What each reader of many graphs hands to `read_graphs`."""

from collections.abc import Collection as Names
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from graphken.core.packed import PackedGraphs, codes_of, pack
from graphken.io.roles import IGNORED
from graphken.io.tables.table import Table

MOST_TEXTS = 100  # The words of a column's commonest values are kept, for explanations.


@dataclass(frozen=True, eq=False)
class Collection:
    """Graphs whose ids and labels are not yet read. `GraphSet` describes the fields that it shares."""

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
    """Pack the nodes' and edges' columns, less those in `ignore`. `owners` holds each node's row in `table`."""
    ignored = {name.strip().casefold() for name in ignore}
    roles = {"nodes": _roles(nodes, ignored), "edges": _roles(edges, ignored)}
    nodes = nodes[[name for name, role in roles["nodes"].items() if role != IGNORED]]
    edges = edges[[name for name, role in roles["edges"].items() if role != IGNORED]]
    facts = {"self_loops_dropped": int(np.sum(ends[0] == ends[1]))}
    texts = _texts_by_code(nodes)
    return Collection(table, pack(owners, len(table.frame), ends, nodes, edges), roles, facts, texts=texts)


def _roles(frame: pd.DataFrame, ignored: set[str]) -> dict[str, str]:
    roles = {}
    for name, dtype in frame.dtypes.items():
        if name.casefold() in ignored:
            roles[name] = IGNORED
        else:
            roles[name] = "number" if dtype.kind == "f" else "category"
    return roles


def _texts_by_code(nodes: pd.DataFrame) -> dict[int, str]:
    texts = {}
    for _, column in nodes.items():
        if column.dtype.kind in "fbiu":
            continue
        commonest = column.value_counts().index[:MOST_TEXTS].to_series()
        for code, text in zip(codes_of(commonest), commonest, strict=True):
            texts[int(code)] = str(text)
    return texts


def numbered(values: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """The columns of a matrix, called `name 1`, `name 2` and so on."""
    return {f"{name} {place}": column for place, column in enumerate(values.T, 1)}
