from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.estimators.evaluation import measures, ranking_metrics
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


def test_the_measures_of_five_items_worked_by_hand():
    table = pd.DataFrame(
        {
            "given": None,
            "closest": ["a", "b", "b", "a", "a"],
            "prediction": ["a", "b", "unknown", "unknown", "a"],
            "unknown": [False, False, True, True, False],
            "score": [0.1, 0.2, 0.8, 0.9, 0.2],
        }
    )
    result = SimpleNamespace(table=table, summary={"classes": ["a", "b"]})
    assert measures(result, np.array(["a", "a", "b", "z", "z"], object)) == pytest.approx(
        {
            "unknown_classes": "z",
            "known_tested": 3,
            "unknown_tested": 2,
            "accuracy": 2 / 3,
            "auroc": 4.5 / 6,
            "aupr": (1 + 2 / 4) / 2,
            "fpr_at_95": 2 / 3,
            "joint_f1": (2 * 0.5 + 1 * 0 + 2 * 0.5) / 5,
            "false_flags": 1 / 3,
            "unknowns_found": 1 / 2,
            "fdr": 1 / 2,
        }
    )


def test_fpr_at_95_is_read_on_a_straight_part_of_the_curve():
    is_unknown = np.repeat([False, True], 20)
    score = np.tile(np.arange(20), 2)
    assert ranking_metrics(is_unknown, score)["fpr_at_95"] == 0.95


@pytest.mark.parametrize("is_unknown", [False, True])
def test_one_kind_of_item_cannot_be_ranked(is_unknown):
    assert set(ranking_metrics(np.full(3, is_unknown), np.arange(3)).values()) == {None}
