"""What a node's edges say about it: counts by direction, sums and means of amounts, and the recency of dates."""

import numpy as np
import pandas as pd

from graphken.core.cells import days
from graphken.core.graph import Relation
from graphken.runtime import sweeps, workspace


def activity(edges: Relation, columns: list[str], node_count: int) -> np.ndarray:
    """One row per node, on a log scale; NaN where a node has no such edge."""
    measures = [(edges.columns[name].dtype.kind == "M", edges.columns[name]) for name in columns]
    if edges.weights is not None:
        measures.append((False, pd.Series(edges.weights)))
    parts = []
    for nodes in (
        (edges.sources, edges.targets) if edges.directed else (np.concatenate([edges.sources, edges.targets]),)
    ):
        cuts = sweeps.blocks(len(nodes), max(node_count, 2**22))
        parts.append(
            sum((np.bincount(workspace.read(nodes, cut), minlength=node_count) for cut in cuts), np.zeros(node_count))
        )
        for is_date, column in measures:
            values = days(column) if is_date else column.to_numpy(float)
            values = np.resize(values, len(nodes))
            given = ~np.isnan(values)
            summarise = _recency_and_span if is_date else _sum_and_mean
            parts += summarise(nodes[given], values[given], node_count)
    table = np.column_stack(parts)
    return np.sign(table) * np.log1p(np.abs(table))


def _sum_and_mean(nodes: np.ndarray, amounts: np.ndarray, node_count: int) -> list[np.ndarray]:
    unit = np.median(np.abs(amounts[amounts != 0])) if amounts.any() else 1.0
    sums, counts = np.bincount(nodes, amounts / unit, node_count), np.bincount(nodes, minlength=node_count)
    return [sums, sums / np.where(counts > 0, counts, np.nan)]


def _recency_and_span(nodes: np.ndarray, dates: np.ndarray, node_count: int) -> list[np.ndarray]:
    first, last = np.full((2, node_count), np.nan)
    np.fmin.at(first, nodes, dates)
    np.fmax.at(last, nodes, dates)
    return [dates.max(initial=-np.inf) - last, last - first]
