"""The scores as rows of bars, one row for each kind of item, on a shared axis."""

from typing import NamedTuple

import numpy as np

BINS = 40
SHOWN_QUANTILES = (0.005, 0.995)  # The axis spans these of every row, so that a few extreme scores do not stretch it.
SHORTEST_AXIS = 1e-3  # for scores that are all the same


class Bar(NamedTuple):
    height: float  # as a share of the row's tallest
    tip: str


class Histogram(NamedTuple):
    name: str
    total: int
    bars: list[Bar]


class Histograms(NamedTuple):
    rows: list[Histogram]
    low: float
    high: float


def histograms(scores: dict[str, np.ndarray]) -> Histograms:
    """Kinds with no scores are left out. The end bars also hold what lies beyond them."""
    scores = {name: values for name, values in scores.items() if len(values)}
    lows, highs = np.array([np.quantile(values, SHOWN_QUANTILES) for values in scores.values()]).T
    low = float(lows.min())
    high = float(max(highs.max(), lows.min() + SHORTEST_AXIS))
    return Histograms([_histogram(name, values, low, high) for name, values in scores.items()], low, high)


def _histogram(name: str, scores: np.ndarray, low: float, high: float) -> Histogram:
    counts, edges = np.histogram(scores.astype(float).clip(low, high), BINS, (low, high))
    bars = [
        Bar(count / counts.max(), f"{count:,} {name}, score {start:.2f} to {end:.2f}")
        for count, start, end in zip(counts.tolist(), edges[:-1], edges[1:], strict=True)
    ]
    return Histogram(name, len(scores), bars)
