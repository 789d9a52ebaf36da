"""A score per edge: higher means that the fitted model finds the link less plausible."""

from typing import Any

import numpy as np

from graphken.calibrate.driver import row_blocks
from graphken.core.graph import Relation
from graphken.core.method import BaseMethod, Fit

PAIRS_AT_ONCE = 2**12


def score_edges(
    method: BaseMethod[Any, Fit], prepared: Any, fits: list[Fit], node_count: int, edges: Relation
) -> np.ndarray:
    """The mean over folds of the method's own edge scores, or else of the cosine distance between embeddings."""
    if not len(edges.sources):
        return np.zeros(0, np.float32)
    total = np.zeros(len(edges.sources))
    for fit in fits:
        if method.scores_edges:
            scores = method.score_edges(fit, prepared, edges.sources, edges.targets)
        else:
            embedding = np.vstack([method.apply(fit, prepared, rows).embedding for rows in row_blocks(node_count)])
            scores = _cosine_distances(embedding - embedding.mean(axis=0), edges)
        total += (scores - scores.mean()) / (scores.std() or 1)
    return (total / len(fits)).astype(np.float32)


def _cosine_distances(points: np.ndarray, edges: Relation) -> np.ndarray:
    points = points / np.linalg.norm(points, axis=1, keepdims=True).clip(min=1e-9)
    cosines = [
        np.einsum("ij,ij->i", points[edges.sources[block]], points[edges.targets[block]])
        for block in row_blocks(len(edges.sources), PAIRS_AT_ONCE)
    ]
    return 1 - np.concatenate(cosines)
