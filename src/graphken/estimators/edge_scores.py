"""A score per edge: higher means that the fitted model finds the link less plausible."""

from typing import Any

import numpy as np

from graphken.calibrate.folds import row_blocks
from graphken.core.method import Method, State

PAIRS_AT_ONCE = 2**12


def score_edges(
    method: Method, prepared: Any, states: list[State], item_count: int, sources: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """The mean over folds of the method's own `score_edges`, or else of the cosine distance between embeddings."""
    total = np.zeros(len(sources))
    for state in states if len(sources) else ():
        if hasattr(method, "score_edges"):
            scores = method.score_edges(state, prepared, sources, targets)
        else:
            embedding = np.vstack([method.apply(state, prepared, rows)[2] for rows in row_blocks(item_count)])
            scores = _cosine_distances(embedding - embedding.mean(0), sources, targets)
        total += (scores - scores.mean()) / (scores.std() or 1)
    return (total / len(states)).astype(np.float32)


def _cosine_distances(points: np.ndarray, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    points = points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-9)
    blocks = row_blocks(len(sources), PAIRS_AT_ONCE)
    return 1 - np.concatenate([np.einsum("ij,ij->i", points[sources[at]], points[targets[at]]) for at in blocks])
