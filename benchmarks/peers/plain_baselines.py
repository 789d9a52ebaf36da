"""Plain baselines for a node table, each with a small grid of settings."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy import sparse
from sklearn.ensemble import IsolationForest
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.svm import LinearSVC

from benchmarks.peers.plain_features import PlainFeatures

SVM_TOLERANCE = 0.01
BOOSTING = {
    "num_leaves": 15,
    "min_child_samples": 5,
    "colsample_bytree": 0.3,
    "max_bin": 63,
    # Without these two, the leaves of a class with few labels take huge steps, and training diverges.
    "reg_lambda": 1.0,
    "max_delta_step": 2.0,
    "n_jobs": 1,
    "verbose": -1,
}
ISOLATION_TREES = 200


class Answer(NamedTuple):
    """What a baseline or a graphken method says of the unlabelled nodes, in their order."""

    score: np.ndarray  # higher for a more unfamiliar node
    closest: np.ndarray | None = None
    class_scores: pd.DataFrame | None = None  # a column for each class: probabilities or margins
    flagged: np.ndarray | None = None


class Baseline(NamedTuple):
    title: str
    # Each takes the features, the labels and a seed.
    settings: dict[str, Callable[[PlainFeatures, np.ndarray, int], Answer]]
    quick_settings: int = 1  # how many of them are run where the whole grid would take too long


def linear_svm(features: PlainFeatures, labels: np.ndarray, seed: int, cost: float) -> Answer:
    is_labelled = pd.notna(labels)
    model = LinearSVC(C=cost, dual=True, tol=SVM_TOLERANCE, random_state=seed)
    model.fit(features.unreduced[is_labelled], labels[is_labelled])
    margins = model.decision_function(features.unreduced[~is_labelled])
    if margins.ndim == 1:
        margins = np.column_stack([-margins, margins])
    closest = model.classes_[margins.argmax(axis=1)]
    return Answer(-margins.max(axis=1), closest, pd.DataFrame(margins, columns=model.classes_))


def boosted_trees(features: PlainFeatures, labels: np.ndarray, seed: int, rounds: int, rate: float) -> Answer:
    is_labelled = pd.notna(labels)
    columns = np.hstack([features.for_trees, neighbour_classes(features, labels)], dtype=np.float32)
    model = LGBMClassifier(n_estimators=rounds, learning_rate=rate, random_state=seed, **BOOSTING)
    model.fit(columns[is_labelled], labels[is_labelled])
    probabilities = model.predict_proba(columns[~is_labelled])
    closest = model.classes_[probabilities.argmax(axis=1)]
    return Answer(1 - probabilities.max(axis=1), closest, pd.DataFrame(probabilities, columns=model.classes_))


def neighbour_classes(features: PlainFeatures, labels: np.ndarray) -> np.ndarray:
    """The share of a node's neighbours that carry each label. No node is its own neighbour, so none sees its own."""
    one_hot = sparse.csr_array(pd.get_dummies(labels).to_numpy(np.float32))
    return (features.neighbour_mean @ one_hot).toarray()


def nearest_label(features: PlainFeatures, labels: np.ndarray, seed: int, space: str) -> Answer:
    is_labelled = pd.notna(labels)
    points = _points(features, space)
    nearest, distance = pairwise_distances_argmin_min(points[~is_labelled], points[is_labelled])
    return Answer(distance, labels[is_labelled][nearest])


def isolation_forest(features: PlainFeatures, labels: np.ndarray, seed: int, space: str) -> Answer:
    is_labelled = pd.notna(labels)
    points = _points(features, space)
    forest = IsolationForest(n_estimators=ISOLATION_TREES, random_state=seed).fit(points[is_labelled])
    return Answer(-forest.score_samples(points[~is_labelled]))


def _points(features: PlainFeatures, space: str) -> np.ndarray | sparse.csr_array:
    if space == "numbers":
        return features.scaled_numbers
    if space == "words":
        return features.reduced
    if space == "unreduced words":
        return features.unreduced
    return np.hstack([features.reduced, features.scaled_numbers])


BASELINES = {
    "peer:svm": Baseline(
        "Linear SVM", {f"C {cost}": partial(linear_svm, cost=cost) for cost in (1, 5, 25)}, quick_settings=2
    ),
    "peer:lightgbm": Baseline(
        "LightGBM",
        {
            f"{rounds} rounds at {rate}": partial(boosted_trees, rounds=rounds, rate=rate)
            for rounds, rate in ((60, 0.2), (200, 0.07))
        },
    ),
    "peer:nearest": Baseline(
        "Nearest label",
        {space: partial(nearest_label, space=space) for space in ("unreduced words", "words", "both", "numbers")},
    ),
    "peer:isolation": Baseline(
        "Isolation forest", {space: partial(isolation_forest, space=space) for space in ("both", "words", "numbers")}
    ),
}
