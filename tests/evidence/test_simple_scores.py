import math

import numpy as np
import pytest
from scipy import sparse

from graphken.core.method import TrainingLabels
from graphken.evidence import logits, mahalanobis
from graphken.evidence.propagated import gnnsafe


@pytest.mark.parametrize("shift", [0, 3])
def test_even_logits(shift):
    even = np.zeros((1, 2)) + shift
    found = [score(even)[0] for score in (logits.entropy, logits.msp, logits.energy)]
    assert found == pytest.approx([math.log(2), 0.5, -math.log(2) - shift])


def test_gnnsafe_on_a_path_with_an_isolated_node():
    path = sparse.csr_array(([1.0] * 4, ([0, 1, 1, 2], [1, 0, 2, 1])), shape=(4, 4))
    assert gnnsafe(np.array([0, 0, 4, 9]), path, steps=1).tolist() == [0, 1, 2, 9]
    assert gnnsafe(np.array([0, 0, 4, 9]), path, steps=2).tolist() == [0.5, 1, 1.5, 9]


def test_mahalanobis_is_zero_at_a_class_mean_with_a_singular_covariance():
    points, classes = np.random.default_rng(0).standard_normal((6, 20)), np.arange(6) % 2
    scores = mahalanobis.Mahalanobis.fit(points, TrainingLabels(np.arange(6), classes, 2)).score(
        np.array([points[::2].mean(0), np.full(20, 5.0)])
    )
    assert scores[0] == pytest.approx(0, abs=1e-9)
    assert 100 < scores[1] < np.inf
