import numpy as np
import pytest
from sklearn import metrics as oracle

from graphken.estimators import metrics


@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    positive = rng.random(300) < 0.3
    score, (truth, predicted) = (rng.standard_normal(300) + positive).round(1), rng.integers(4, size=(2, 300))
    false, true, _ = oracle.roc_curve(positive, score, drop_intermediate=False)
    assert metrics.auroc(positive, score) == pytest.approx(oracle.roc_auc_score(positive, score))
    assert metrics.aupr(positive, score) == pytest.approx(oracle.average_precision_score(positive, score))
    assert metrics.fpr_at_95(positive, score) == pytest.approx(false[true >= 0.95][0])
    assert metrics.joint_f1(truth, predicted) == pytest.approx(oracle.f1_score(truth, predicted, average="weighted"))
