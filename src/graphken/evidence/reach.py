"""Nodes that short random walks from the labels seldom reach are unfamiliar, whatever their features say."""

from collections.abc import Callable

import numpy as np

from graphken.core.method import State

Step = Callable[[np.ndarray], np.ndarray]  # values to their means over each node's neighbours
STEPS, KEEP = 30, 0.97
PARTS = 4


def fit(step: Step, node_count: int, rows: np.ndarray) -> State:
    """The score's scale, and how far to trust it."""
    spread = max(remoteness(step, node_count, rows).std(), 1e-6)
    return {"weight": float(2 * min(advantage(step, node_count, rows), 0.2) / spread)}


def score(state: State, step: Step, node_count: int, rows: np.ndarray) -> np.ndarray:
    return state["weight"] * remoteness(step, node_count, rows)


def advantage(step: Step, node_count: int, rows: np.ndarray) -> float:
    """By how much better, in rank from 0 to a half, labels reach other labels than they reach the pool."""
    parts = np.arange(len(rows)) % PARTS
    sources = np.zeros((node_count, PARTS), np.float32)
    sources[rows, parts] = 1
    reached, ranks = _walk(step, sources), []
    total = reached.sum(1)
    for part in range(PARTS):
        from_others = total - reached[:, part]
        pool, held_out = np.sort(np.delete(from_others, rows)), from_others[rows[parts == part]]
        ranks.extend((np.searchsorted(pool, held_out, "left") + np.searchsorted(pool, held_out, "right")) / 2)
    return float(max(0, np.mean(ranks) / max(node_count - len(rows), 1) - 0.5))


def remoteness(step: Step, node_count: int, rows: np.ndarray) -> np.ndarray:
    sources = np.zeros((node_count, 1), np.float32)
    sources[rows] = 1
    reached = _walk(step, sources)[:, 0]
    return -np.log(reached / reached.mean() + 0.05)


def _walk(step: Step, sources: np.ndarray) -> np.ndarray:
    reached = sources
    for _ in range(STEPS):
        reached = KEEP * step(reached) + (1 - KEEP) * sources
    return reached
