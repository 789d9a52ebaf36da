"""The squared distance to the nearest class mean, under one pooled covariance (Lee et al., NeurIPS 2018)."""

import numpy as np

from graphken.core.method import State

SHRINKAGE = 0.1  # With tens of labels per class the covariance is singular.


def fit(embedding: np.ndarray, classes: np.ndarray, shrinkage: float = SHRINKAGE) -> State:
    means = np.array([embedding[classes == name].mean(0, dtype=float) for name in range(classes.max() + 1)])
    deviations = embedding - means[classes]
    variances, axes = np.linalg.eigh(deviations.T @ deviations / len(classes))
    whitening = axes / np.sqrt((1 - shrinkage) * variances.clip(0) + shrinkage * (variances.mean() or 1))
    return {"means": means @ whitening, "whitening": whitening}


def score(state: State, embedding: np.ndarray) -> np.ndarray:
    points, means = embedding @ state["whitening"], state["means"]
    return ((points**2).sum(1) + ((means**2).sum(1) - 2 * points @ means.T).min(1)).clip(0)
