"""What a node's edges say about it: counts by direction, sums and means of amounts, and the recency of dates."""

import numpy as np
import pandas as pd

from graphken.core.cells import days
from graphken.core.graph import Relation
from graphken.runtime import sweeps, workspace

EDGES_AT_ONCE = 2**22


def activity(edges: Relation, columns: list[str], node_count: int) -> np.ndarray:
    """One row per node, on a log scale; NaN where a node has no such edge."""
    measured = [edges.columns[name] for name in columns]
    if edges.weights is not None:
        measured.append(pd.Series(edges.weights))
    sides = [edges.sources, edges.targets] if edges.directed else [np.concatenate([edges.sources, edges.targets])]
    parts = []
    for nodes in sides:
        parts.append(_edge_counts(nodes, node_count))
        for column in measured:
            is_date = column.dtype.kind == "M"
            values = days(column) if is_date else column.to_numpy(float)
            values = np.resize(values, len(nodes))  # An undirected edge counts at both ends.
            given = ~np.isnan(values)
            summarise = _recency_and_span if is_date else _sum_and_mean
            parts += summarise(nodes[given], values[given], node_count)
    table = np.column_stack(parts)
    return np.sign(table) * np.log1p(np.abs(table))


def _edge_counts(nodes: np.ndarray, node_count: int) -> np.ndarray:
    counts = np.zeros(node_count)
    for block in sweeps.blocks(len(nodes), max(node_count, EDGES_AT_ONCE)):
        counts += np.bincount(workspace.read(nodes, block), minlength=node_count)
    return counts


def _sum_and_mean(nodes: np.ndarray, amounts: np.ndarray, node_count: int) -> list[np.ndarray]:
    """In units of the median amount, so that the currency does not matter."""
    unit = np.median(np.abs(amounts[amounts != 0])) if amounts.any() else 1.0
    sums = np.bincount(nodes, amounts / unit, node_count)
    counts = np.bincount(nodes, minlength=node_count)
    return [sums, sums / np.where(counts > 0, counts, np.nan)]


def _recency_and_span(nodes: np.ndarray, dates: np.ndarray, node_count: int) -> list[np.ndarray]:
    first = np.full(node_count, np.nan)
    last = np.full(node_count, np.nan)
    np.fmin.at(first, nodes, dates)
    np.fmax.at(last, nodes, dates)
    return [dates.max(initial=-np.inf) - last, last - first]
