"""The error rate that the user chose, and the p-values that it lets us flag."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, Self

import numpy as np
from scipy.special import betaincinv

from graphken.calibrate.calibration_set import ROUNDING
from graphken.errors import InputError

DEFAULT_FALSE_FLAGS = 0.05
NINE_IN_TEN = (0.05, 0.95)  # quantiles


@dataclass(frozen=True)
class Promise:
    kind: Literal["false_flags", "fdr"]
    rate: float

    @classmethod
    def of(cls, false_flags: float | None, fdr: float | None) -> Self:
        if false_flags is not None and fdr is not None:
            raise InputError("Give --false-flags or --fdr, not both.")
        if fdr is not None:
            return cls("fdr", _checked_rate(fdr, "--fdr"))
        if false_flags is None:
            return cls("false_flags", DEFAULT_FALSE_FLAGS)
        return cls("false_flags", _checked_rate(false_flags, "--false-flags"))

    def threshold(self, p_values: np.ndarray, known_share: float) -> float:
        """The largest p-value that is flagged."""
        if self.kind == "false_flags":
            return self.rate
        return benjamini_hochberg(p_values, self.rate / known_share)


def _checked_rate(rate: float, option: str) -> float:
    if not isinstance(rate, Real) or not 0 < rate < 1:
        raise InputError(f"{option} must lie between 0 and 1, such as 0.05 for 5%, not {rate!r}.")
    return float(rate)


def benjamini_hochberg(p_values: np.ndarray, rate: float) -> float:
    """The largest p-value that is flagged, or 0."""
    ascending = np.sort(p_values)
    bounds = rate * np.arange(1, len(ascending) + 1) / len(ascending)
    return float(ascending[ascending <= bounds + ROUNDING].max(initial=0))


def cases_needed(rate: float) -> int:
    """The smallest p-value from n cases is 1 / (n + 1)."""
    return math.ceil(1 / rate - 1 - 1e-9)


def realised_range(rate: float, case_count: float) -> list[float]:
    """Where one run's share of false flags lies, 9 times in 10. It follows a Beta law."""
    rank = math.floor(rate * (case_count + 1) + 1e-6)
    if not rank:
        return [0.0, 0.0]
    return betaincinv(rank, case_count + 1 - rank, NINE_IN_TEN).tolist()
