import numpy as np
import pytest
from scipy import sparse

from graphken.core.method import TrainingLabels
from graphken.evidence.clusters import Clustering
from graphken.features import embedding
from graphken.learners.kernel_ridge import KernelRidge
from graphken.learners.probabilities import Probabilities
from graphken.methods.view_weights import ViewWeights


def blobs(sizes, seed=0):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).standard_normal((len(classes), 16), np.float32)
    return embedding.unit(np.eye(16, dtype=np.float32)[classes] + 0.15 * noise), classes


def test_a_cluster_without_labels_is_unknown_but_a_thinly_labelled_class_is_not():
    points, classes = blobs([3000, 200, 400])
    rows = np.r_[0:20, 3000:3020]
    state = Clustering.fit(points, TrainingLabels(rows, classes[rows], 2), np.random.default_rng(0), free_count=6)
    known = np.exp(-state.scores(points).surprise)
    assert np.median(known[classes == 0]) > 0.8
    assert known[classes == 2].max() < 0.3


def test_a_view_of_noise_gets_no_weight():
    (points, classes), (noise, _) = blobs([40, 40]), blobs([80], seed=1)
    views = {"good": {"signal": points, "noise": noise}, "bad": {"noise": noise}}
    weights = ViewWeights.fit(views, np.arange(80), classes)
    assert (weights.views, weights.block_shares()) == ({"good": 1}, {"signal": 1})


def test_leave_one_out_outputs_do_not_know_their_own_label():
    agreement = []
    for seed in range(40):
        points, classes = blobs([40], seed)[0], np.arange(40) % 2
        outputs = KernelRidge.fit(points, classes, np.random.default_rng(0))[1]
        agreement.append(np.mean(outputs.argmax(1) == classes))
    assert np.mean(agreement) == pytest.approx(0.5, abs=0.05)


def test_probabilities_are_recovered_and_follow_the_pools_mix():
    rng = np.random.default_rng(0)

    def outputs(classes):
        return (rng.standard_normal(len(classes)) + 2 * classes - 1)[:, None] * [-1, 1]

    classes, pool = np.arange(2000) % 2, outputs(rng.random(5000) < 0.1)
    held_out = outputs(classes)
    state = Probabilities.fit(held_out, classes)
    assert state.sharpness == pytest.approx(1, abs=0.1)  # The true log-odds are 2x.
    assert state.transform(pool)[:, 1].mean() > 0.25
    adapted = state.adapted(held_out, pool, np.ones(5000))
    assert 0.09 < adapted.transform(pool)[:, 1].mean() < 0.15  # It stops a little short, by design.
    assert state.adapted(held_out, outputs(classes), np.ones(2000)) is None


def test_wide_sparse_features_keep_their_cosines():
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array(rng.random((100, 5), np.float32) @ (rng.random((5, 2000)) < 0.01), dtype=np.float32)
    points, exact = embedding.Reduction.fit_transform(matrix, 16)[1], embedding.unit(matrix.toarray() - matrix.mean(0))
    np.testing.assert_allclose(points @ points.T, exact @ exact.T, atol=1e-3)
