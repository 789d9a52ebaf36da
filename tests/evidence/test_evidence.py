from functools import partial

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from graphken.core import operators
from graphken.core.method import TrainingLabels
from graphken.evidence.class_means import ClassMeans
from graphken.evidence.clusters import UnlabelledClusters
from graphken.evidence.label_rate import DenseLabelRate, SparseLabelRate
from graphken.evidence.label_weights import class_weights, look_random
from graphken.evidence.leaf_rate import LeafRate
from graphken.evidence.mahalanobis import Mahalanobis
from graphken.evidence.nearest import Isolation, NearestLabels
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
ALIKE = np.ones(len(ROWS), np.float32)

KINDS = {
    "class means": (ClassMeans.fit, POINTS),
    "mahalanobis": (Mahalanobis.fit, POINTS),
    "nearest labels": (NearestLabels.fit, POINTS),
    "dense rate": (lambda points, labels, _: DenseLabelRate.fit(points, labels, ALIKE), POINTS),
    "sparse rate": (partial(SparseLabelRate.fit, label_weights=ALIKE), sparse.csr_array(POINTS)),
    "leaf rate": (partial(LeafRate.fit, label_weights=ALIKE, trees_per_part=8), POINTS[:, :6].copy()),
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


@pytest.mark.parametrize("kind", sorted(KINDS.keys() - {"span", "mahalanobis"}))
def test_held_out_labels_score_as_known_items_of_the_pool_do(kind):
    fit, features = KINDS[kind]
    evidence = fit(features, LABELS, np.random.default_rng(0))
    of_known = evidence.score(features)[POOL[CLASSES[POOL] < 2]]
    held_out = evidence.held_out_scores(features, LABELS)
    is_pool = np.arange(len(of_known) + len(held_out)) < len(of_known)
    assert roc_auc_score(is_pool, np.append(of_known, held_out)) == pytest.approx(0.5, abs=0.08)


def test_isolation_finds_a_loner_and_not_an_unlabelled_crowd():
    points = np.vstack([POINTS, -POINTS[:1]])
    scores = Isolation.fit(points, LABELS, np.random.default_rng(0)).score(points)
    assert scores.argmax() == 1200
    assert roc_auc_score(CLASSES == 2, scores[:-1]) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(("label_count", "follows_data"), [(10, False), (3000, True)])
def test_weights_follow_the_prior_with_few_labels_and_the_data_with_many(label_count, follows_data):
    rng = np.random.default_rng(0)

    def scores(unknown):
        return {"telling": rng.standard_normal(len(unknown)) + 4 * unknown, "noise": rng.standard_normal(len(unknown))}

    of_pool, of_labels = scores(np.arange(5000) < 1000), scores(np.zeros(label_count))
    learned = WeightedSum.learned(of_pool, of_labels, np.ones(label_count), {"telling": 0.3, "noise": 1})
    weights = dict(zip(learned.names, learned.weights, strict=True))
    assert (weights["telling"] > 0.7 * weights.get("noise", 0)) == follows_data


def test_equal_numbers_of_labels_are_told_from_a_random_draw_and_reweighted():
    pool_mix = np.array([9000.0, 900, 100])
    assert look_random(np.repeat([0, 1, 2], [85, 13, 2]), pool_mix)
    equal = np.repeat([0, 1, 2], 30)
    assert not look_random(equal, pool_mix)
    assert np.bincount(equal, class_weights(equal, pool_mix)) / 90 == pytest.approx([0.9, 0.09, 0.01], abs=1e-3)


def test_a_weighted_sum_ignores_units_and_kinds_that_came_later():
    scores = {"metres": np.array([0.0, 2]), "millimetres": np.array([2000.0, 0])}
    weights = WeightedSum.fit(scores, {"metres": 1, "millimetres": 0.5})
    assert weights.score(scores | {"later": np.array([9.0, 0])}).tolist() == [1, 2]
