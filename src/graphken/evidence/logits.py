"""Scores from a classifier's logits, one row per item."""

from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax


def msp(logits: np.ndarray) -> np.ndarray:
    """1 - the largest probability (Hendrycks and Gimpel, ICLR 2017)."""
    return -np.expm1(log_softmax(logits.astype(float), axis=1).max(axis=1))


def entropy(logits: np.ndarray) -> np.ndarray:
    logits = logits.astype(float)
    return -(softmax(logits, axis=1) * log_softmax(logits, axis=1)).sum(axis=1)


def energy(logits: np.ndarray) -> np.ndarray:
    """-logsumexp of the logits (Liu et al., NeurIPS 2020)."""
    return -logsumexp(logits, axis=1)


# By the value of a method's setting `score`.
LOGIT_SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {"msp": msp, "entropy": entropy, "energy": energy}
