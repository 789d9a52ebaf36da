"""What a node's edges say about it: how many go out and come in, with whom, and their amounts, dates and categories."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.adjacency import EdgeList, adjacency_of
from graphken.core.cells import days
from graphken.core.graph import Relation
from graphken.features.nodes import edge_tallies
from graphken.features.nodes.edge_measures import OF_AMOUNTS, OF_DATES, OF_EDGES, Measure, Side, measures_of
from graphken.features.nodes.kinds import Kinds
from graphken.features.scaling import RobustScaler
from graphken.runtime import sweeps, workspace

MOST_ROWS_FOR_SCALER = 2**17  # The scaler learns from a random sample of a larger graph's nodes.
ROUNDING = 1e-4  # Sums of the same amounts in another order differ by less than this, on the log scale.


@dataclass(frozen=True, eq=False)
class Activity:
    """Makes the block of that name: a column for each measure, and then the scaler's marks of gaps."""

    measures: list[Measure]
    scaler: RobustScaler

    @classmethod
    def fit_transform(cls, edges: Relation, kinds: Kinds, node_count: int) -> tuple[Self, np.ndarray]:
        measures = measures_of(edges, kinds)
        table = _on_log_scale(edges, measures, node_count)
        sent, received = np.hsplit(table, 2)
        if _are_alike(sent, received):
            measures = [replace(measure, side="mirrored") for measure in measures if measure.side == "out"]
            table = sent
        sample = table[_rows_for_scaler(node_count)]
        activity = cls(measures, _with_distinct_marks(RobustScaler.fit(sample), sample))
        return activity, activity._scaled(table)

    def transform(self, edges: Relation, node_count: int) -> np.ndarray:
        return self._scaled(_on_log_scale(edges, self.measures, node_count))

    @property
    def names(self) -> list[str]:
        """Of the block's columns."""
        names = [measure.name for measure in self.measures]
        return names + [f"has no {names[gap]}" for gap in self.scaler.gaps]

    def described(self, edges: Relation, node_count: int, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Some nodes' measures by name, in the user's own units."""
        meter = _Meter(_touching(edges, rows, node_count), node_count, edges.columns)
        return {measure.name: values[rows] for measure, values in meter.measured(self.measures)}

    def _scaled(self, table: np.ndarray) -> np.ndarray:
        scaled = workspace.empty((len(table), len(self.scaler.scale)), np.float32)
        for block in sweeps.blocks(len(table)):
            workspace.write(scaled, block.start, self.scaler.transform(np.ascontiguousarray(table[block])))
        return scaled


@dataclass(frozen=True, eq=False)
class _Meter:
    edges: Relation
    node_count: int
    all_columns: pd.DataFrame  # Dates count back from the latest in these, though `edges` be only some of the edges.

    def measured(self, measures: list[Measure]) -> Iterator[tuple[Measure, np.ndarray]]:
        """Each measure with its value for every node, or NaN. A run of measures of one column shares one pass."""
        for _, run in groupby(measures, _source_of):
            related = list(run)
            yield from zip(related, self._values(related), strict=True)

    def _values(self, measures: list[Measure]) -> list[np.ndarray]:
        first = measures[0]
        ends = self._ends(first.side)
        if first.statistic == "edges":
            return [edge_tallies.counts(ends, self.node_count)]
        if first.statistic == "counterparties":
            return [self._counterparties(first.side)]

        column = _column(self.edges, first.column)
        if first.statistic == "share":
            levels = [str(measure.level) for measure in measures]
            edge_counts = edge_tallies.counts(ends, self.node_count)
            return list(edge_tallies.level_counts(ends, column, levels, self.node_count) / edge_counts.clip(min=1))

        tally = edge_tallies.tally(ends, column, self.node_count)
        if first.statistic in OF_DATES:
            dates = self.all_columns[first.column]
            latest = days(pd.Series([dates.max()], dtype=dates.dtype))[0]
            by_statistic = {
                "first": latest - tally.least,
                "last": latest - tally.greatest,
                "span": tally.greatest - tally.least,
                "scatter": tally.deviation,
            }
        else:
            by_statistic = {
                "sum": tally.total,
                "mean": tally.mean,
                "least": tally.least,
                "greatest": tally.greatest,
                "spread": tally.deviation,
            }
        return [by_statistic[measure.statistic] for measure in measures]

    def _ends(self, side: Side) -> list[np.ndarray]:
        if side == "both":
            return [self.edges.sources, self.edges.targets]
        return [self.edges.targets if side == "in" else self.edges.sources]

    def _counterparties(self, side: Side) -> np.ndarray:
        if side == "in":
            return np.diff(self._senders.indptr).astype(float)
        return edge_tallies.counts([self._senders.indices], self.node_count)

    @cached_property
    def _senders(self) -> sparse.csr_array:
        """Row i lists the other nodes that send to i, each once."""
        return adjacency_of([EdgeList(self.edges.sources, self.edges.targets, None)], self.node_count, directed=True)


def _source_of(measure: Measure) -> tuple[str | None, ...]:
    """What is read to take a measure."""
    if measure.statistic in OF_EDGES:
        return (measure.side, measure.statistic, None)
    return (measure.side, measure.column)


def _column(edges: Relation, name: str | None) -> pd.Series:
    return pd.Series(edges.weights, copy=False) if name is None else edges.columns[name]


def _on_log_scale(edges: Relation, measures: list[Measure], node_count: int) -> np.ndarray:
    """A row per node. Amounts are in units of the median amount, so that the currency does not matter."""
    amounts = {measure.column for measure in measures if measure.statistic in OF_AMOUNTS}
    units = {name: _median_size(_column(edges, name).to_numpy(float)) for name in amounts}
    table = np.empty((node_count, len(measures)), np.float32, order="F")
    for place, (measure, values) in enumerate(_Meter(edges, node_count, edges.columns).measured(measures)):
        unit = units[measure.column] if measure.statistic in OF_AMOUNTS else 1
        table[:, place] = np.copysign(np.log1p(np.abs(values) / unit), values)
    return table


def _median_size(amounts: np.ndarray) -> float:
    sizes = np.abs(amounts)
    sizes = sizes[sizes > 0]
    return float(np.median(sizes, overwrite_input=True)) if len(sizes) else 1.0


def _rows_for_scaler(node_count: int) -> sweeps.Rows:
    if node_count <= MOST_ROWS_FOR_SCALER:
        return slice(0, node_count)
    return np.sort(np.random.default_rng(0).choice(node_count, MOST_ROWS_FOR_SCALER, replace=False))


def _are_alike(sent: np.ndarray, received: np.ndarray) -> bool:
    pairs = zip(sent.T, received.T, strict=True)
    return all(np.allclose(one, other, rtol=0, atol=ROUNDING, equal_nan=True) for one, other in pairs)


def _with_distinct_marks(scaler: RobustScaler, table: np.ndarray) -> RobustScaler:
    """A node that sends nothing has a gap in many columns, whose marks would together outweigh the measures."""
    mark_of_pattern: dict[bytes, int] = {}
    for mark, gap in enumerate(scaler.gaps):
        mark_of_pattern.setdefault(np.packbits(np.isnan(table[:, gap])).tobytes(), mark)
    marks = np.array(list(mark_of_pattern.values()), int)
    width = table.shape[1]
    kept = np.append(np.arange(width), width + marks)
    narrowing = (len(kept) / len(scaler.scale)) ** 0.5  # Rows stay about 1 long.
    return replace(scaler, gaps=scaler.gaps[marks], mean=scaler.mean[kept], scale=scaler.scale[kept] * narrowing)


def _touching(edges: Relation, rows: np.ndarray, node_count: int) -> Relation:
    """The edges with an end among `rows`."""
    is_wanted = np.zeros(node_count, bool)
    is_wanted[rows] = True
    parts = [np.zeros(0, int)]
    for block in sweeps.blocks(len(edges.sources), edge_tallies.EDGES_AT_ONCE):
        touches = is_wanted[workspace.read(edges.sources, block)] | is_wanted[workspace.read(edges.targets, block)]
        parts.append(block.start + np.flatnonzero(touches))
    places = np.concatenate(parts)
    return Relation(
        sources=workspace.read(edges.sources, places),
        targets=workspace.read(edges.targets, places),
        weights=None if edges.weights is None else edges.weights[places],
        columns=edges.columns.iloc[places] if len(edges.columns) else edges.columns,
    )
