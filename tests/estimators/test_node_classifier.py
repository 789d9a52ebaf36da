import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone

import graphken as gk
from graphken.estimators.evaluation import measures
from graphken.methods.nodes import METHODS
from tests.samples import planted


class NearestMean:
    def prepare(self, data):
        return data.features

    def fit(self, prepared, training_labels, rng):
        rows, classes, count = training_labels
        return {"means": np.array([prepared[rows[classes == name]].mean(0) for name in range(count)])}

    def apply(self, state, prepared, rows):
        distances = np.linalg.norm(prepared[rows, None] - state["means"], axis=2)
        return np.exp(-distances) / np.exp(-distances).sum(1, keepdims=True), distances.min(1), prepared[rows]


def test_flagging_nearly_everything_comes_with_a_note():
    data = planted()
    shift = np.random.default_rng(0).normal(100 * data.nodes["label"].notna().to_numpy()[:, None], size=(600, 8))
    result = gk.NodeClassifier(NearestMean()).fit_predict(
        gk.read_graph(data.nodes[["id", "label"]], data.edges, features=np.tile(shift, 4))
    )
    assert any("Nearly every" in note for note in result.summary["notes"])


def test_the_table_and_summary_tell_one_story():
    data = planted()
    result = gk.NodeClassifier().fit_predict(data.graph())
    table, labelled = result.table, data.nodes["label"].notna()
    assert list(table.columns) == [
        *("id", "prediction", "unknown", "closest", "confidence", "p_value", "score", "group", "given"),
        *("prob_c0", "prob_c1", "prob_c2", "in_promise"),
    ]
    assert table["id"].tolist() == data.nodes["id"].tolist()
    assert table["prediction"][labelled].tolist() == data.nodes["label"][labelled].tolist()
    assert (table["unknown"] == (table["p_value"] <= 0.05) & ~labelled).all()
    assert (table["unknown"] == (table["prediction"] == "unknown")).all()
    assert table["unknown"].sum() == result.summary["flagged"] > 100
    np.testing.assert_allclose(table.filter(like="prob_").sum(axis=1), 1, atol=1e-5)
    assert "Chance alone explains" in repr(result)


def test_a_wrong_label_shows():
    data = planted()
    data.nodes.loc[[0, 599], "label"] = "c1"
    table = gk.NodeClassifier().fit_predict(data.graph()).table
    assert (table["prediction"][0], table["closest"][0]) == ("c1", "c0")
    assert table["p_value"][599] < 0.1
    assert not table["unknown"][599]


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.slow
def test_a_seed_repeats_and_a_saved_model_gives_the_same_table(name, tmp_path):
    graph, generator = planted().graph(), torch.get_rng_state()
    model = gk.NodeClassifier(name, method_options=None if name == "auto" else {"epochs": 3})
    table = model.fit_predict(graph).table
    model.save(tmp_path / "model.safetensors")
    pd.testing.assert_frame_equal(clone(model).fit_predict(graph).table, table, check_exact=True)
    pd.testing.assert_frame_equal(gk.load(tmp_path / "model.safetensors").predict(graph).table, table, atol=1e-5)
    assert not model.set_params(seed=1).fit_predict(graph).table["score"].equals(table["score"])
    assert torch.equal(torch.get_rng_state(), generator)


@pytest.mark.parametrize("columns", [0, 40])
def test_a_grown_and_reordered_graph_is_scored(columns):
    data = planted((250,) * 4, labels=40, columns=columns, apart=0.5, degree=12)
    new = data.nodes["label"].isna() & (data.nodes.index % 5 == 0)
    model = gk.NodeClassifier().fit(gk.read_graph(data.nodes[~new], data.edges, missing_nodes="drop"))
    result = model.predict(gk.read_graph(data.nodes[::-1].drop(columns="label"), data.edges))
    found = measures(result, np.where(new, data.truth, None)[::-1])
    assert found["auroc"] > 0.95
    assert found["false_flags"] < 0.12
    with pytest.raises(gk.InputError, match="none of the model's labelled nodes"):
        model.predict(gk.read_graph(data.nodes[new], data.edges, missing_nodes="drop"))


def test_a_method_of_ones_own(tmp_path):
    data, model = planted(apart=3), gk.NodeClassifier(NearestMean())
    table = model.fit_predict(data.graph()).table
    assert measures(model.result_, data.truth)["auroc"] > 0.95
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(gk.load(tmp_path / "model", method=NearestMean()).predict(data.graph()).table, table)
    with pytest.raises(gk.InputError, match="Pass it again"):
        gk.load(tmp_path / "model")


def test_networkx_with_labels_by_node():
    table = (
        gk.NodeClassifier().fit_predict(nx.karate_club_graph(), labels={0: "Hi", 1: "Hi", 32: "Off", 33: "Off"}).table
    )
    assert table["closest"][[3, 4, 5, 26, 29]].tolist() == ["Hi"] * 3 + ["Off"] * 2
    assert gk.NodeClassifier().fit(nx.karate_club_graph(), labels="club").classes_ == ["Mr. Hi", "Officer"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": 1}, "no setting 'depth'"),
        ({"dropout": 1}, "below 1"),
        ({"heads": 2.5}, "whole"),
        ({"score": "x"}, "'att'"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(gk.InputError, match=message):
        gk.NodeClassifier("oodgat", method_options=options).fit(planted().graph())


@pytest.mark.slow
def test_methods_load_no_library_that_they_do_not_need(tmp_path):
    data = planted()
    data.nodes.to_csv(tmp_path / "nodes.csv", index=False)
    data.edges.to_csv(tmp_path / "edges.csv", index=False)
    script = """
import sys, graphken.cli
assert not {"numpy", "pandas"} & set(sys.modules)
graph = graphken.read_graph("nodes.csv", "edges.csv")
assert not {"numba", "sklearn"} & set(sys.modules)
graphken.NodeClassifier().fit(graph)
assert "torch" not in sys.modules
graphken.NodeClassifier("oodgat", method_options={"epochs": 1}).fit(graphken.read_graph("nodes.csv", "edges.csv"))
import graphken.methods.graphs.secl.method, graphken.methods.nodes.scr.method
assert not {"torch._dynamo", "torch_geometric"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
