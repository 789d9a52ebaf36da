"""How much of the pool is of unknown classes."""

import math

import numpy as np

STOREY_CUT = 0.5  # Unknown items seldom have a p-value this high.
Z_FOR_NINE_IN_TEN = 1.645


def known_share(p_values: np.ndarray) -> float:
    """Storey's estimate, from known items' having uniform p-values. It is noisy, and may pass 1."""
    expected_if_all_known = len(p_values) * (1 - STOREY_CUT)
    return float((1 + np.sum(p_values >= STOREY_CUT)) / expected_if_all_known)


def unknown_share_range(known: float, case_count: float, pool_size: int) -> list[float]:
    """Both the calibration set and the pool are samples, and each adds its noise."""
    margin = Z_FOR_NINE_IN_TEN * known * math.sqrt(1 / case_count + 1 / (known * pool_size))
    unknown = max(1 - known, 0.0)
    return [max(unknown - margin, 0.0), min(unknown + margin, 1.0)]
