import json
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.estimators.base_rates import shares_among
from graphken.estimators.evaluation import measures, ranking_metrics
from graphken.estimators.metrics import Answered, class_measures, top_measures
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


@pytest.mark.parametrize(("hide", "message"), [("c9", "--hide names 'c9'"), (["c0", "c1", "c2"], "must leave a class")])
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


def test_two_classes_are_tested_together_and_then_hidden_in_turn():
    evaluation = gk.evaluate(gk.NodeClassifier(), planted((150, 150), known=2, labels=40).graph(), top=5)
    table = evaluation.table
    assert table["unknown_classes"].tolist() == ["(none)", "c0", "c1"]
    assert table["accuracy"].notna().tolist() == [True, False, False]
    assert table["top"].tolist() == [pd.NA, 5, 5]
    assert evaluation.classes[["run", "class", "tested"]].to_numpy().tolist() == [[0, "c0", 10], [0, "c1", 10]]
    assert evaluation.mean["accuracy"] == table["accuracy"][0] > 0.9
    assert evaluation.mean["auroc"] == pytest.approx(table["auroc"][1:].mean())
    assert evaluation.baseline["auroc"][1:].min() > 0.8

    together, hidden, _ = json.loads(evaluation._as_json())
    assert [row["class"] for row in together["baseline"]["classes"]] == ["c0", "c1"]
    assert (hidden["classes"], hidden["accuracy"], hidden["top"]) == ([], None, 5)


def test_a_method_that_needs_two_classes_is_never_left_with_one():
    model = gk.NodeClassifier("gcn", method_options={"epochs": 2})
    graph = planted((60, 60), known=2, labels=20).graph()
    assert gk.evaluate(model, graph).table["unknown_classes"].tolist() == ["(none)"]
    with pytest.raises(gk.InputError, match="must leave two"):
        gk.evaluate(model, graph, hide="c0")


def test_unreadable_molecules_neither_train_nor_test():
    smiles = ["C(", "N(", *("C" * size + end for end in ("O", "c1ccccc1") for size in range(1, 21))]
    table = pd.DataFrame({"smiles": smiles, "label": ["ring", "broken"] + ["alcohol", None] * 10 + ["ring", None] * 10})
    truth = ["ring", "broken"] + ["alcohol"] * 20 + ["ring"] * 20
    evaluation = gk.evaluate(gk.GraphClassifier(), gk.read_graphs(table), truth=truth)
    assert evaluation.baseline_classes[["class", "tested"]].to_numpy().tolist() == [["alcohol", 10], ["ring", 10]]
    assert evaluation.baseline["accuracy"][0] == 1


def test_one_class_has_only_false_flags_unless_there_is_a_truth():
    data = planted((300, 30), known=1, labels=80)
    alone = gk.evaluate(gk.NodeClassifier(), data.graph())
    assert alone.mean["false_flags"] < 0.3
    assert "cannot measure how well unknown" in " ".join(repr(alone).split())
    assert "AUROC" not in repr(alone)
    assert gk.evaluate(gk.NodeClassifier(), data.graph(), truth=data.truth).mean["auroc"] > 0.99


def test_a_run_with_too_few_labels_to_flag_says_so():
    graph = planted((60, 60), known=2, labels=20).graph()
    evaluation = gk.evaluate(gk.NodeClassifier(false_flags=0.06), graph)
    assert evaluation.table["enough_labels"].tolist() == [True, False, False]
    assert "2 of the 3 runs had too few labels" in repr(evaluation)


def test_too_few_labels_to_hold_any_back():
    text = repr(gk.evaluate(gk.NodeClassifier(), planted((30, 30, 30), known=3, labels=3).graph()))
    assert "No item of a known class was left to test on" in text
    assert "The known classes" not in text
    with pytest.raises(gk.InputError, match="a class needs 4 labels"):
        gk.evaluate(gk.NodeClassifier(), planted((30, 30), known=1, labels=3).graph())


@pytest.mark.parametrize("base_rates", [{"c0": 0.1}, {"c0": 0.1, "c1": 0.2}, {"c0": 0.1, "c1": 0.2, "c2": 0.7}])
def test_a_class_can_be_hidden_whether_or_not_it_has_a_base_rate(base_rates):
    model = gk.NodeClassifier(base_rates=base_rates)
    graph = planted((60, 60, 60), known=3, labels=20).graph()
    assert gk.evaluate(model, graph).table["unknown_classes"].tolist() == ["c0", "c1", "c2"]
    assert len(gk.evaluate(model, graph, hide=["c1", "c2"]).table) == 1
    assert model.base_rates == base_rates


def test_a_hidden_class_passes_its_base_rate_on():
    classes = ["a", "b", "c"]
    assert shares_among({"a": 0.2, "b": 0.4}, ["b", "c"], classes) == pytest.approx({"b": 0.5})
    assert shares_among({"a": 0.1, "b": 0.3}, ["a", "b"], classes) == pytest.approx({"a": 0.25, "b": 0.75})
    assert shares_among({"a": 0.2}, ["b", "c"], classes) is None


def test_mistaken_base_rates_are_refused_though_their_class_is_hidden():
    model = gk.NodeClassifier(base_rates={"c0": 0.1, "c1": 0.1, "c2": 0.1})
    with pytest.raises(gk.InputError, match="must add up to 1"):
        gk.evaluate(model, planted().graph(), hide="c0")


def test_whole_graphs_have_a_baseline_and_long_names_fit_the_page():
    shapes = {"path" * 20: nx.path_graph, "ring" * 20: nx.cycle_graph, "star": nx.star_graph}
    graphs = [make(size) for make in shapes.values() for size in range(10, 40)]
    evaluation = gk.evaluate(gk.GraphClassifier(), graphs, labels=np.repeat(list(shapes), 30), hide="path" * 20)
    assert evaluation.baseline["accuracy"][0] > 0.9
    assert "(plain baseline)" in repr(evaluation)
    assert max(map(len, repr(evaluation).splitlines())) <= 100


def test_the_measures_of_classes_worked_by_hand():
    of_a = np.array([0.9, 0.4, 0.45, 0.1, 0.99])
    answered = Answered(np.array(list("aabbz")), ["a", "b"], np.array(list("abbba")), np.c_[of_a, 1 - of_a], of_a)
    first, second = class_measures(answered, None)
    assert list(first.values()) == pytest.approx(["a", 2, 1, 1 / 2, (1 + 2 / 3) / 2, 2, 1 / 2])
    assert (second["precision"], second["recall"]) == (2 / 3, 1)


@pytest.mark.parametrize(("top", "count", "precision"), [(None, 2, 2 / 3), (1, 1, 1), (99, 5, 2 / 5)])
def test_ties_share_the_last_places_of_the_top(top, count, precision):
    measured = top_measures(np.array([1, 1, 0, 0, 0], bool), np.array([9, 5, 5, 5, 1]), top)
    assert measured == pytest.approx({"top": count, "top_precision": precision})


@pytest.mark.parametrize("top", [0, -1, 2.5, "ten"])
def test_top_is_a_count(top):
    with pytest.raises(gk.InputError, match="--top must be"):
        gk.evaluate(gk.NodeClassifier(), planted().graph(), top=top)
