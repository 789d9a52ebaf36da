import json

import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.calibrate.folds import split
from graphken.estimators.base_rates import BaseRates
from tests.cli.test_commands import run
from tests.estimators.test_node_classifier import NearestMean
from tests.pins.cases import STORED
from tests.samples import planted, shapes


def rare_class():
    """c1 is a twentieth of the known nodes and half of the labels, and overlaps c0."""
    return planted((950, 50), known=2, labels=25, columns=40, apart=0.12, homophily=0.1)


def not_flagged(table):
    return table[table["given"].isna() & ~table["unknown"]]


@pytest.mark.parametrize("method", ["auto", NearestMean()], ids=["auto", "own"])
def test_probabilities_follow_the_shares_and_flags_stay(method, tmp_path):
    data = rare_class()
    plain = gk.NodeClassifier(method).fit_predict(data.graph())
    model = gk.NodeClassifier(method, base_rates={"c1": 0.03})
    result = model.fit_predict(data.graph())
    table = result.table

    assert "base rates (c1 3%), which the unlabelled nodes that are not flagged now average" in repr(result)
    assert not_flagged(table)["prob_c1"].mean() == pytest.approx(0.03, abs=1e-5)
    assert "That changed no flag" in repr(result)
    unchanged = ["unknown", "p_value", "score", "in_promise"]
    pd.testing.assert_frame_equal(table[unchanged], plain.table[unchanged])
    pd.testing.assert_frame_equal(result.doubtful_labels, plain.doubtful_labels)
    assert "base rates (c1 3%)" in result.report()
    assert "base rates" not in repr(plain)

    probabilities = table[["prob_c0", "prob_c1"]]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(probabilities.max(axis=1), table["confidence"])
    assert (probabilities.idxmax(axis=1) == "prob_" + table["closest"]).all()
    assert (not_flagged(table)["prediction"] == not_flagged(table)["closest"]).all()
    assert (table["closest"] == data.truth).mean() > (plain.table["closest"] == data.truth).mean()

    model.save(tmp_path / "model")
    saved = gk.load(tmp_path / "model", method=method)
    pd.testing.assert_frame_equal(saved.predict(data.graph()).table, table)
    pd.testing.assert_frame_equal(saved.set_params(base_rates=None).predict(data.graph()).table, plain.table)


def test_classes_without_a_share_keep_their_odds():
    graph = planted(apart=0.5).graph()
    plain = gk.NodeClassifier(NearestMean()).fit_predict(graph).table
    table = gk.NodeClassifier(NearestMean(), base_rates={"c0": 0.7}).fit_predict(graph).table
    np.testing.assert_allclose(table["prob_c1"] / table["prob_c2"], plain["prob_c1"] / plain["prob_c2"], rtol=1e-4)


def test_probabilities_of_0_and_1_can_be_rescaled():
    labels = planted().graph().labels
    rates = BaseRates.of({"c0": 0.9, "c1": 0.09, "c2": 0.01}, labels.classes)
    certain = np.eye(3, dtype=np.float32)[np.arange(600) % 3]
    rescaled = rates.rescaled(certain, np.ones(600, bool), np.arange(600), split(labels, np.random.default_rng(0)))
    np.testing.assert_allclose(rescaled.probabilities.mean(axis=0), [0.9, 0.09, 0.01], atol=1e-3)


def test_a_small_batch_is_not_forced_into_the_shares():
    data = shapes(count=30, labels=10)
    model = gk.GraphClassifier(base_rates={"star": 0.1}).fit(data.graphs, data.labels)
    result = model.predict(shapes(count=4, seed=1, kinds=("star",)).graphs)
    assert "by way of the labels, since there are few unlabelled graphs without a flag" in repr(result)
    assert (result.table["closest"] == "star").all()


def test_a_class_that_has_left_passes_its_share_on():
    data = planted(apart=0.5)
    model = gk.NodeClassifier(base_rates={"c0": 0.1, "c1": 0.4, "c2": 0.5}).fit(data.graph())
    result = model.predict(gk.read_graph(data.nodes[data.truth != "c2"], data.edges, missing_nodes="drop"))
    assert result.facts.base_rates == {"c0": 0.2, "c1": 0.8}
    assert not_flagged(result.table)["prob_c0"].mean() == pytest.approx(0.2, abs=1e-4)


def test_notes_on_a_thinly_labelled_class_speak_of_the_classes_before_rescaling():
    data = planted(apart=0.5)
    data.nodes.loc[data.nodes.index[data.nodes["label"] == "c2"][3:], "label"] = None
    plain = gk.NodeClassifier(NearestMean()).fit_predict(data.graph()).table
    result = gk.NodeClassifier(NearestMean(), base_rates={"c2": 0.01}).fit_predict(data.graph())
    assert "closest class is the one that it had before the base rates" in repr(result)
    assert not result.table["in_promise"][plain["closest"] == "c2"].any()


@pytest.mark.parametrize(
    ("rates", "message"),
    [
        (0.03, "must map classes to shares"),
        ({"c0": 3}, "between 0 and 1"),
        ({"c0": float("nan")}, "between 0 and 1"),
        ({"c0": "0.1"}, "between 0 and 1"),
        ({"c9": 0.1}, "names 'c9', but the classes are 'c0', 'c1'"),
        ({1: 0.1, "1": 0.2}, "a class twice"),
        ({"c0": 0.5, "c1": 0.5}, "leaves nothing for 'c2'"),
        ({"c0": 0.2, "c1": 0.2, "c2": 0.2}, "add up to 1, not 0.6"),
    ],
)
def test_unsound_shares_are_refused(rates, message):
    with pytest.raises(gk.InputError, match=message):
        gk.NodeClassifier(base_rates=rates).fit(planted().graph())


def test_a_single_class_has_no_base_rate():
    with pytest.raises(gk.InputError, match="'c0' is the only class"):
        gk.NodeClassifier(base_rates={"c0": 0.97}).fit(planted(known=1).graph())


def test_classes_that_are_numbers_are_saved(tmp_path):
    graph = planted().graph()
    model = gk.NodeClassifier(NearestMean(), base_rates={np.int64(1): np.float32(0.25)}).fit(graph, graph.labels.codes)
    model.save(tmp_path / "model")
    result = gk.load(tmp_path / "model", method=NearestMean()).predict(planted(known=0).graph())
    assert result.facts.base_rates == {"1": 0.25}


def test_the_command_line(tmp_path, capsys):
    def base_rates_in(folder):
        return json.loads((tmp_path / folder / "summary.json").read_text())["base_rates"]

    tables = (STORED / "nodes.csv", STORED / "edges.csv", "--no-report", "-o")
    assert run("nodes", *tables, tmp_path / "a", "--base-rate", "c0=3%", "--base-rate", "c1=0.5") == 0
    assert base_rates_in("a") == gk.Summary.read(tmp_path / "a").base_rates == {"c0": 0.03, "c1": 0.5}
    assert run("predict", tmp_path / "a", *tables, tmp_path / "b") == 0
    assert base_rates_in("b") == base_rates_in("a")
    assert run("predict", tmp_path / "a", *tables, tmp_path / "c", "--base-rate", "c2=0.1") == 0
    assert base_rates_in("c") == {"c2": 0.1}

    for text in ("c0", "0.1", "c0=rare"):
        assert run("nodes", *tables, tmp_path / "d", "--base-rate", text) == 2
        assert "takes CLASS=SHARE" in capsys.readouterr().err
    guard = STORED / "1-screen-auto.safetensors"
    assert run("predict", guard, STORED / "molecules.csv", "-o", tmp_path / "d", "--base-rate", "a=0.1") == 2
    assert "has no classes" in capsys.readouterr().err
