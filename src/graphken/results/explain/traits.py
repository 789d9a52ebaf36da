"""What items have that a person can read, and which of it sets some items apart from others."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr

# The least divergence, in nats, at which a trait is worth naming.
LEAST_FOR_SEVERAL_ITEMS = 0.03
LEAST_FOR_ONE_ITEM = 1
FEWEST_HOLDERS = 2  # A trait that a single member holds does not describe a group.
LARGEST_GAP = 1000  # in spreads; it keeps the gap finite where the background does not vary
CANDIDATES_PER_TRAIT = 2  # More are named than are listed, since different columns can have one name.
SIGNIFICANT_DIGITS = 6


class Traits(NamedTuple):
    """A row per item. An item has or lacks each column of `held`; `measured` holds numbers, or NaN."""

    held: sparse.csr_array
    name_held: Callable[[int], str]
    measured: np.ndarray
    measured_names: list[str]
    topics: Mapping[str, str] = {}  # by name: of the traits that share a topic, only the most telling is listed


def joined(count: int, held: list[tuple[Any, Callable[[int], str]]], measured: dict[str, np.ndarray]) -> Traits:
    """The traits of `count` items. Each entry of `held` is a matrix and a function that names its columns."""
    starts = np.cumsum([0, *(matrix.shape[1] for matrix, _ in held)])

    def name_held(column: int) -> str:
        part = int(np.searchsorted(starts, column, "right")) - 1
        _, name_column = held[part]
        return name_column(column - starts[part])

    matrices = [sparse.csr_array(matrix != 0, dtype=np.float32) for matrix, _ in held]
    if not matrices:
        matrices = [sparse.csr_array((count, 0))]
    numbers = np.array(list(measured.values()), float).reshape(len(measured), count).T
    return Traits(sparse.hstack(matrices, format="csr"), name_held, numbers, list(measured))


class Background:
    """The traits of the items that others are set against."""

    def __init__(self, traits: Traits, rows: np.ndarray) -> None:
        self.traits = traits
        self.count = len(rows)
        self.holders = traits.held[rows].sum(axis=0)
        self.medians = _medians(traits.measured[rows])
        squared_gaps = np.nan_to_num((traits.measured[rows] - self.medians) ** 2)
        self.spreads = np.sqrt(squared_gaps.mean(axis=0)) if len(rows) else np.inf

    def differences(self, rows: np.ndarray, most: int) -> list[dict[str, Any]]:
        """The traits in which `rows` differ most. Both kinds are ranked by their divergence, in nats."""
        columns, holders = np.unique(self.traits.held[rows].indices, return_counts=True)
        medians = _medians(self.traits.measured[rows])
        divergences = np.append(
            self._held_divergences(columns, holders, len(rows)), self._measured_divergences(medians)
        )
        least = LEAST_FOR_SEVERAL_ITEMS if len(rows) > 1 else LEAST_FOR_ONE_ITEM

        candidate_count = CANDIDATES_PER_TRAIT * most + len(self.traits.topics)
        by_name: dict[str, dict[str, Any]] = {}
        for position in np.argsort(-divergences, kind="stable")[:candidate_count]:
            if divergences[position] < least:
                break
            if position < len(columns):
                trait = self._held_trait(columns[position], holders[position] / len(rows))
            else:
                column = position - len(columns)
                trait = _trait(self.traits.measured_names[column], "median", medians[column], self.medians[column])
            by_name.setdefault(self.traits.topics.get(trait["name"], trait["name"]), trait)
        return list(by_name.values())[:most]

    def _held_divergences(self, columns: np.ndarray, holders: np.ndarray, count: int) -> np.ndarray:
        """The Kullback-Leibler divergence between two shares, for traits that are commoner here."""
        here = holders / count
        elsewhere = (self.holders[columns] + 0.5) / (self.count + 1)  # Half a holder keeps it off 0 and 1.
        divergences = rel_entr(here, elsewhere) + rel_entr(1 - here, 1 - elsewhere)
        is_telling = (here > elsewhere) & (holders >= min(FEWEST_HOLDERS, count))
        return np.where(is_telling, divergences, 0)

    def _measured_divergences(self, medians: np.ndarray) -> np.ndarray:
        gaps = medians - self.medians
        scales = self.spreads + np.abs(gaps) / LARGEST_GAP + 1e-30
        standard_gaps = np.nan_to_num(gaps / scales)
        # Long tails would swamp the rest, so a gap's divergence grows only as its logarithm.
        return np.log1p(standard_gaps**2 / 2)

    def _held_trait(self, column: int, share: float) -> dict[str, Any]:
        return _trait(self.traits.name_held(column), "share", share, self.holders[column] / max(self.count, 1))


def _trait(name: str, kind: str, here: float, elsewhere: float) -> dict[str, Any]:
    return {"name": name, "kind": kind, "here": _rounded(here), "elsewhere": _rounded(elsewhere)}


def _rounded(value: float) -> float:
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}")


def _medians(values: np.ndarray) -> np.ndarray:
    """The lower median of each column, so that it is a value that occurs. NaN is left out."""
    row_count, column_count = values.shape
    if row_count == 0:
        return np.full(column_count, np.nan)
    if row_count == 1:
        return values[0]
    ordered = np.sort(values, axis=0)  # NaN sorts last.
    given_counts = (~np.isnan(values)).sum(axis=0)
    middles = (given_counts - 1).clip(min=0) // 2
    return ordered[middles, np.arange(column_count)]


def in_words(trait: dict[str, Any], alone: bool = False) -> str:
    """`alone` says that it describes one item."""
    if trait["kind"] == "median":
        return f"{trait['name']}: {_number(trait['here'])} against {_number(trait['elsewhere'])}"
    if alone:
        return f"{trait['name']} (in {trait['elsewhere']:.0%} of those)"
    return f"{trait['name']} ({trait['here']:.0%} against {trait['elsewhere']:.0%})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
