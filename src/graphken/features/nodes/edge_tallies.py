"""Counts and statistics of edges by node, in one pass over blocks of edges.

`ends` lists the ends at which an edge counts: its sources, its targets or both.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.core.cells import days, lowered, positions
from graphken.runtime import sweeps, workspace

EDGES_AT_ONCE = 2**18


class Tally(NamedTuple):
    """By node. Where a node has no value, its total is 0 and the rest are NaN."""

    total: np.ndarray
    mean: np.ndarray
    least: np.ndarray
    greatest: np.ndarray
    deviation: np.ndarray


def counts(ends: list[np.ndarray], node_count: int) -> np.ndarray:
    edge_counts = np.zeros(node_count)
    for _, nodes in _blocks(ends):
        np.add.at(edge_counts, nodes, 1.0)
    return edge_counts


def tally(ends: list[np.ndarray], column: pd.Series, node_count: int) -> Tally:
    """Blanks are left out, and dates count in days since 1970."""
    count = np.zeros(node_count)
    total = np.zeros(node_count)
    squares = np.zeros(node_count)
    least = np.full(node_count, np.inf)
    greatest = np.full(node_count, -np.inf)
    with np.errstate(invalid="ignore", over="ignore"):
        for block, nodes in _blocks(ends):
            cells = column.iloc[block]
            values = days(cells) if cells.dtype.kind == "M" else cells.to_numpy(float)
            blank = np.isnan(values)
            if blank.any():
                nodes = nodes[~blank]
                values = values[~blank]
            np.add.at(count, nodes, 1.0)
            np.add.at(total, nodes, values)
            np.add.at(squares, nodes, values**2)
            np.minimum.at(least, nodes, values)
            np.maximum.at(greatest, nodes, values)
        mean = total / count
        deviation = np.sqrt((squares / count - mean**2).clip(min=0))
    deviation[least == greatest] = 0  # Rounding would leave a trace.
    least[count == 0] = np.nan
    greatest[count == 0] = np.nan
    return Tally(total, mean, least, greatest, deviation)


def level_counts(ends: list[np.ndarray], column: pd.Series, levels: list[str], node_count: int) -> np.ndarray:
    """A row per level, and a column per node."""
    table = np.zeros((len(levels), node_count))
    wanted = pa.array(levels, pa.large_string())
    for block, nodes in _blocks(ends):
        codes, distinct = pd.factorize(column.iloc[block])
        level_of_code = np.append(positions(lowered(pd.Series(distinct)), wanted), -1)  # A blank's code is -1.
        level = level_of_code[codes]
        listed = level >= 0
        np.add.at(table.reshape(-1), level[listed] * node_count + nodes[listed], 1.0)
    return table


def commonest_values(column: pd.Series, most: int) -> list[str]:
    """In lower case, and only those that occur more than once."""
    as_typed = column.value_counts()
    values = lowered(pd.Series(as_typed.index)).to_numpy(zero_copy_only=False)
    occurrences = pd.Series(as_typed.to_numpy(int)).groupby(values).sum()
    return occurrences[occurrences > 1].sort_values(ascending=False, kind="stable").index[:most].tolist()


def _blocks(ends: list[np.ndarray]) -> Iterator[tuple[slice, np.ndarray]]:
    for nodes in ends:
        for block in sweeps.blocks(len(nodes), EDGES_AT_ONCE):
            yield block, workspace.read(nodes, block).astype(np.intp)
