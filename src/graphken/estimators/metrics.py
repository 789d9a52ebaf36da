"""How well scores and flags match the truth. Unknown items are the positives."""

import numpy as np


def _curve(positive: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """True and false positives at each distinct threshold, from the highest score down."""
    order = np.argsort(-score, kind="stable")
    last_of_tie = np.append(np.flatnonzero(np.diff(score[order])), len(score) - 1)
    hits = np.cumsum(positive[order])[last_of_tie]
    return np.append(0, hits), np.append(0, last_of_tie + 1 - hits)


def auroc(positive: np.ndarray, score: np.ndarray) -> float:
    hits, misses = _curve(positive, score)
    return float(np.trapezoid(hits / hits[-1], misses / misses[-1]))


def aupr(positive: np.ndarray, score: np.ndarray) -> float:
    """Average precision."""
    hits, misses = _curve(positive, score)
    return float(np.diff(hits) @ (hits[1:] / (hits[1:] + misses[1:])) / hits[-1])


def fpr_at_95(positive: np.ndarray, score: np.ndarray) -> float:
    """The share of known items flagged at the first threshold that finds 95% of the unknown."""
    hits, misses = _curve(positive, score)
    return float(misses[np.argmax(hits >= 0.95 * hits[-1])] / misses[-1])


def joint_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    """F1 over the known classes and the unknown one, weighted by their true sizes."""
    total = 0.0
    for name, size in zip(*np.unique(truth, return_counts=True), strict=True):
        called = predicted == name
        total += size * 2 * np.sum(called & (truth == name)) / (size + called.sum())
    return total / len(truth)


def ranking_metrics(positive: np.ndarray, score: np.ndarray) -> dict[str, float | None]:
    measures = {"auroc": auroc, "aupr": aupr, "fpr_at_95": fpr_at_95}
    defined = positive.any() and not positive.all()
    return {name: measure(positive, score) if defined else None for name, measure in measures.items()}
