from functools import partial

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from graphken.core import operators
from graphken.core.method import TrainingLabels
from graphken.evidence.class_means import ClassMeans
from graphken.evidence.clusters import UnlabelledClusters
from graphken.evidence.evidence import held_out_scores
from graphken.evidence.mahalanobis import Mahalanobis
from graphken.evidence.reach import Links, Reach
from graphken.evidence.span import OutsideSpan
from graphken.evidence.weighing import WeightedSum
from graphken.features.embedding import unit
from graphken.features.neighbours import mutual_graph
from graphken.persistence.codec import from_tree, to_tree

CLASSES = np.repeat([0, 1, 2], 400)
POINTS = unit(np.eye(40, dtype=np.float32)[CLASSES] + 0.2 * np.random.default_rng(0).standard_normal((1200, 40), "f"))
ROWS = np.r_[0:100, 400:500]
LABELS = TrainingLabels(ROWS, CLASSES[ROWS], 2)
POOL = np.delete(np.arange(1200), ROWS)

KINDS = {
    "class means": (ClassMeans.fit, POINTS),
    "mahalanobis": (Mahalanobis.fit, POINTS),
    "span": (OutsideSpan.fit, POINTS),
    "clusters": (partial(UnlabelledClusters.fit, counts={"only": 3}), {"only": POINTS}),
    "reach": (Reach.fit, Links(operators.row_normalised(mutual_graph(POINTS, 10)).__matmul__, 1200)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_finds_a_new_class_and_can_be_saved(kind):
    fit, features = KINDS[kind]
    evidence = fit(features, LABELS, np.random.default_rng(0))
    scores = evidence.score(features)
    assert roc_auc_score(CLASSES[POOL] == 2, scores[POOL]) > 0.9
    assert np.array_equal(from_tree(to_tree(evidence), type(evidence)).score(features), scores)


@pytest.mark.parametrize("kind", ["span", "reach"])
def test_held_out_labels_do_not_vouch_for_themselves(kind):
    fit, features = KINDS[kind]
    scores = fit(features, LABELS, np.random.default_rng(0)).score(features)
    of_known = scores[POOL[CLASSES[POOL] < 2]]
    assert np.mean(scores[ROWS, None] < of_known) > 0.7
    assert np.mean(held_out_scores(fit, features, LABELS, np.random.default_rng(0))[:, None] < of_known) < 0.58


def test_a_weighted_sum_ignores_units_and_kinds_that_came_later():
    scores = {"metres": np.array([0.0, 2]), "millimetres": np.array([2000.0, 0])}
    weights = WeightedSum.fit(scores, {"metres": 1, "millimetres": 0.5})
    assert weights.score(scores | {"later": np.array([9.0, 0])}).tolist() == [1, 2]
