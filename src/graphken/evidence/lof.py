"""The local outlier factor (Breunig et al., SIGMOD 2000): how much sparser a point lies than its nearest references."""

from typing import Any

import numpy as np

from graphken.core.method import State
from graphken.features.neighbours import nearest

NEIGHBOURS = 5
OFFSET = 0.01  # of the references' spread, added to each distance so that repeats do not divide by zero


def fit(points: np.ndarray, neighbours: int = NEIGHBOURS, offset: float = OFFSET) -> State:
    state: State = {"centre": points.mean(0), "neighbours": neighbours}
    points = points - state["centre"]
    state |= {"points": points, "offset": float(offset * (np.sqrt(points.var(0).sum()) or 1))}
    places = nearest(points, points, neighbours + 1, euclidean=True)[:, 1:]
    distances = _distances(state, points, places)
    state["radius"] = distances.max(1)
    return state | {"density": 1 / distances.clip(min=state["radius"][places]).mean(1)}


def score(state: State, points: np.ndarray) -> np.ndarray:
    return factor(state, points, references(state, points))


def references(state: State, points: np.ndarray) -> np.ndarray:
    return nearest(points - state["centre"], state["points"], state["neighbours"], euclidean=True)


def factor(state: State, points: Any, places: np.ndarray) -> Any:
    """Takes torch tensors too, so that it can be trained through."""
    reach = _distances(state, points - state["centre"], places).clip(min=state["radius"][places])
    return reach.mean(1) * state["density"][places].mean(1)


def _distances(state: State, points: Any, places: np.ndarray) -> Any:
    return (((points[:, None] - state["points"][places]) ** 2).sum(2) + 1e-20) ** 0.5 + state["offset"]
