import numpy as np
import pytest
import torch

from graphken.core.method import TrainingLabels
from graphken.evidence.lof import LocalOutlierFactor

POINTS = np.array([[0.0], [1], [2], [10]])
FIRST_THREE = TrainingLabels(np.arange(3), np.zeros(3, int), 1)


def test_by_hand():
    lof = LocalOutlierFactor.fit(POINTS, FIRST_THREE, neighbours=2, offset=0)
    assert lof.score(POINTS[3:]) == pytest.approx([4.9583], abs=1e-4)


def test_tensors_get_the_same_scores_and_a_finite_gradient_at_a_reference():
    lof = LocalOutlierFactor.fit(POINTS, FIRST_THREE, neighbours=2)
    points = torch.tensor(POINTS, requires_grad=True)
    factors = lof.factor(points, lof.nearest_references(POINTS), torch.as_tensor)
    factors.sum().backward()
    assert factors.tolist() == pytest.approx(lof.score(POINTS))
    assert points.grad.isfinite().all()
