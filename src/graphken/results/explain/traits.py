"""What items have that a person can read, and which of it sets some items apart from others."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import rel_entr


class Traits(NamedTuple):
    """A row per item. An item has or lacks each column of `held`; `measured` holds numbers, or NaN."""

    held: sparse.csr_array
    name_held: Callable[[int], str]
    measured: np.ndarray
    measured_names: list[str]


def joined(count: int, held: list[tuple[Any, Callable[[int], str]]], measured: dict[str, np.ndarray]) -> Traits:
    ends = np.cumsum([matrix.shape[1] for matrix, _ in held], dtype=int)

    def name(column: int) -> str:
        part = int(np.searchsorted(ends, column, "right"))
        return held[part][1](column - (ends[part - 1] if part else 0))

    matrices = [sparse.csr_array(matrix != 0, dtype=np.float32) for matrix, _ in held] or [sparse.csr_array((count, 0))]
    numbers = np.array(list(measured.values()), float).reshape(len(measured), count).T
    return Traits(sparse.hstack(matrices, format="csr"), name, numbers, list(measured))


class Background:
    """The traits of the items that others are set against."""

    def __init__(self, traits: Traits, rows: np.ndarray) -> None:
        self.traits, self.holders, self.count = traits, traits.held[rows].sum(0), len(rows)
        self.middle = _medians(traits.measured[rows])
        self.spread = (
            np.sqrt(np.nan_to_num((traits.measured[rows] - self.middle) ** 2).mean(0)) if len(rows) else np.inf
        )

    def differences(self, rows: np.ndarray, most: int) -> list[dict[str, Any]]:
        """The traits in which `rows` differ most. Both kinds are ranked by their divergence, in nats."""
        traits, own = self.traits, self.traits.held[rows]
        columns, holders = np.unique(own.indices, return_counts=True)
        here, there = holders / len(rows), (self.holders[columns] + 0.5) / (self.count + 1)
        strength = (
            (rel_entr(here, there) + rel_entr(1 - here, 1 - there)) * (here > there) * (holders >= min(2, len(rows)))
        )
        middle = _medians(traits.measured[rows])
        gaps = np.nan_to_num((middle - self.middle) / (self.spread + 1e-3 * np.abs(middle - self.middle) + 1e-30))
        # Long tails would swamp the rest, so a gap's divergence grows only as its logarithm.
        strengths = np.append(strength, np.log1p(gaps**2 / 2))
        found: dict[str, dict[str, Any]] = {}
        for place in np.argsort(-strengths, kind="stable")[: 2 * most]:
            if strengths[place] < (0.03 if len(rows) > 1 else 1):
                break
            if (number := place - len(columns)) < 0:
                share = self.holders[columns[place]] / max(self.count, 1)
                trait = {
                    "name": traits.name_held(columns[place]),
                    "kind": "share",
                    "here": here[place],
                    "elsewhere": share,
                }
            else:
                trait = {
                    "name": traits.measured_names[number],
                    "kind": "median",
                    "here": middle[number],
                    "elsewhere": self.middle[number],
                }
            found.setdefault(
                trait["name"], trait | {side: float(f"{trait[side]:.6g}") for side in ("here", "elsewhere")}
            )
        return list(found.values())[:most]


def _medians(values: np.ndarray) -> np.ndarray:
    if len(values) == 1 or not values.size:
        return values[0] if len(values) else np.full(values.shape[1], np.nan)
    ordered, given = np.sort(values, axis=0), (~np.isnan(values)).sum(0)  # NaN sorts last.
    return ordered[(given - 1).clip(0) // 2, np.arange(values.shape[1])]


def in_words(trait: dict[str, Any], alone: bool = False) -> str:
    """`alone` says that it describes one item."""
    if trait["kind"] == "median":
        return f"{trait['name']}: {_number(trait['here'])} against {_number(trait['elsewhere'])}"
    share = (
        f"in {trait['elsewhere']:.0%} of those" if alone else f"{trait['here']:.0%} against {trait['elsewhere']:.0%}"
    )
    return f"{trait['name']} ({share})"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
