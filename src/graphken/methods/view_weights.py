"""Which views of the items to use, and how much, by how well each predicts the training labels."""

from collections.abc import Mapping

import numpy as np

from graphken.core.method import State
from graphken.learners.kernel_ridge import explained

Views = Mapping[str, Mapping[str, np.ndarray]]
"""By view, then by block of features: a unit row per item. Views are alternatives; blocks add to one another."""

BLOCK_POWER, VIEW_POWER = 2, 4  # Weights are these powers of the share of the labels' variance explained.
LUCK = 2.0  # That share reaches about this over the number of labels by chance.
SMALLEST_BLOCK, SMALLEST_VIEW = 0.05, 0.25  # of the largest weight


def fit(views: Views, rows: np.ndarray, classes: np.ndarray) -> State:
    """Soft weights, since picking one winner on a few dozen labels is mostly luck."""
    block_weights, quality = {}, {}
    for name, blocks in views.items():
        alone = {block: explained(points[rows], classes) for block, points in blocks.items()}
        weights = block_weights[name] = _shares(alone, BLOCK_POWER, SMALLEST_BLOCK, len(rows))
        together = join({block: blocks[block][rows] for block in weights}, weights)
        quality[name] = explained(together, classes) if len(weights) > 1 else max(alone.values())
    view_weights = _shares(quality, VIEW_POWER, SMALLEST_VIEW, len(rows))
    return {"views": view_weights, "blocks": block_weights, "explained": quality}


def block_shares(blocks: Mapping[str, np.ndarray], rows: np.ndarray, classes: np.ndarray) -> dict[str, float]:
    """For many blocks that overlap in what they say, and so can be weighed more sharply."""
    alone = {block: explained(points[rows], classes) for block, points in blocks.items()}
    return _shares(alone, BLOCK_POWER + 1, 2 * SMALLEST_BLOCK, len(rows))


def points(state: State, views: Views, rows: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The rows in each view that is used, and in all of them joined."""
    each = {name: view(state, views, name, rows) for name in state["views"]}
    return each, join(each, state["views"])


def view(state: State, views: Views, name: str, rows: np.ndarray) -> np.ndarray:
    """The rows in one view, used or not."""
    return join({block: views[name][block][rows] for block in state["blocks"][name]}, state["blocks"][name])


def described(state: State) -> State:
    blocks: dict[str, float] = {}
    for view, share in state["views"].items():
        for block, weight in state["blocks"][view].items():
            blocks[block] = blocks.get(block, 0) + share * weight
    weights = {"views": state["views"], "features": blocks}
    return {kind: {name: round(value, 2) for name, value in values.items()} for kind, values in weights.items()}


def _shares(values: Mapping[str, float], power: float, smallest: float, label_count: int) -> dict[str, float]:
    weights = {name: (value + LUCK / label_count) ** power for name, value in values.items()}
    kept = {name: weight for name, weight in weights.items() if weight >= smallest * max(weights.values())}
    return {name: weight / sum(kept.values()) for name, weight in kept.items()}


def join(parts: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    """Side by side, so that the cosine is the weighted mean of the parts' cosines."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    return np.hstack([part * np.float32(weights[name] ** 0.5) for name, part in parts.items()])
