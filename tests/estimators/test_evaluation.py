import pytest

import graphken as gk
from tests.samples import planted


def test_against_true_labels():
    data = planted()
    evaluation = gk.evaluate(gk.NodeClassifier(), data.graph(), truth=data.truth)
    (row,) = evaluation.table.to_dict("records")
    assert (row["unknown_classes"], row["known_tested"], row["unknown_tested"]) == ("c3", 390, 150)
    assert min(row["accuracy"], row["auroc"], row["aupr"], row["joint_f1"]) > 0.9
    assert "FPR at 95% TPR" in repr(evaluation)


def test_hiding_each_class_tests_on_labels_that_the_fit_never_had():
    model = gk.NodeClassifier()
    evaluation = gk.evaluate(model, planted(known=4, labels=40).graph())
    assert evaluation.table["unknown_classes"].tolist() == ["c0", "c1", "c2", "c3"]
    assert evaluation.table[["known_tested", "unknown_tested"]].to_numpy().tolist() == [[30, 40]] * 4
    assert evaluation.mean["auroc"] > 0.95
    assert not hasattr(model, "result_")


@pytest.mark.parametrize(("hide", "message"), [("c9", "--hide names 'c9'"), (["c0", "c1"], "must leave two")])
def test_impossible_hiding(hide, message):
    with pytest.raises(gk.InputError, match=message):
        gk.evaluate(gk.NodeClassifier(), planted().graph(), hide=hide)
