"""Plain measures as points on a sphere, with each stretched by how well it parts the classes.

One count may be all that tells the classes apart, and would otherwise be lost among the rest.
"""

import numpy as np

from graphken.core.method import State
from graphken.features.clusters import sums_by
from graphken.features.embedding import unit
from graphken.features.scaling import waves

SHARPNESS = 0.6
LUCK = 1.5  # times the spread that class means have by chance


def fit(measures: np.ndarray, classes: np.ndarray) -> State:
    """The measures are standardised."""
    counts = np.bincount(classes)
    means = sums_by(classes, measures, len(counts)) / counts[:, None]
    freedom = len(classes) - len(counts)
    within = (((measures - means[classes]) ** 2).sum(0) + (freedom < 10)) / max(freedom, 1) + 1e-3
    merit = (means.var(0, ddof=1) / within - LUCK * np.mean(1 / counts)).clip(1e-6)
    return {"stretch": (SHARPNESS * np.sqrt(merit / merit.sum() / within)).astype(np.float32)}


def points(state: State, measures: np.ndarray) -> np.ndarray:
    return unit(waves(measures * state["stretch"], 128, state))
