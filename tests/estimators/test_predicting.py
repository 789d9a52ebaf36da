"""`predict` on data that has changed since fitting, and what a model of nodes keeps for it."""

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import graphken as gk
from graphken.estimators.node_state import NodeState
from tests.estimators.test_node_classifier import NearestMean
from tests.pins import cases
from tests.samples import planted, shapes

FITTED_AGAIN = "it was fitted again on this graph"


def sample():
    """So many columns that a method other than the default keeps its fits."""
    return planted((100,) * 4, columns=40, apart=0.6)


def read(nodes, data):
    return gk.read_graph(nodes, data.edges, missing_nodes="drop")


def reloaded(model, folder, **parameters):
    model.save(folder / "model")
    return gk.load(folder / "model", **parameters)


def test_a_class_that_arrives_after_fitting_is_found(tmp_path):
    data = sample()
    is_new = data.truth == "c3"
    model = reloaded(gk.NodeClassifier().fit(read(data.nodes[~is_new], data)), tmp_path)
    result = model.predict(read(data.nodes.drop(columns="label"), data))
    assert result.table["unknown"][is_new].mean() > 0.9
    assert FITTED_AGAIN in repr(result)
    pd.testing.assert_frame_equal(result.table, gk.NodeClassifier().fit_predict(data.graph()).table)


@pytest.mark.parametrize("graph", [cases.accounts, cases.few_columns, cases.accounts_in_towns])
def test_the_same_graph_gives_the_same_table(graph, tmp_path):
    model = gk.NodeClassifier(seed=3).fit(graph())
    result = reloaded(model, tmp_path).predict(graph())
    pd.testing.assert_frame_equal(result.table, model.result_.table, check_exact=True)
    assert result.facts.columns == model.result_.facts.columns
    assert len(result.facts.notes) == len(model.result_.facts.notes) + 1


def test_suggested_labels_stay_suggested(tmp_path):
    data = sample()
    labels = data.nodes[["id", "label"]].assign(suggested=data.nodes.index % 4 == 0)
    model = gk.NodeClassifier().fit(data.graph(labels=labels))
    result = reloaded(model, tmp_path).predict(read(data.nodes.drop(columns="label"), data))
    assert result.facts.calibration_items == model.result_.facts.calibration_items < 60
    pd.testing.assert_frame_equal(result.label_next, model.result_.label_next)


def test_columns_are_those_of_the_fit():
    data = sample()
    nodes = data.nodes.assign(constant=1)
    model = gk.NodeClassifier().fit(read(nodes, data))
    result = model.predict(read(nodes.assign(truth=data.truth), data))
    pd.testing.assert_frame_equal(result.table, model.result_.table)
    assert result.facts.columns["nodes"] == model.result_.facts.columns["nodes"] | {
        "truth": "not used: new since fitting"
    }
    with pytest.raises(gk.InputError, match="needs the number column 'x3'"):
        model.predict(read(nodes.drop(columns="x3"), data))


def test_labelled_nodes_may_leave():
    data = sample()
    model = gk.NodeClassifier().fit(data.graph())
    left = (data.nodes["label"] == "c2") | data.nodes.index.isin(data.nodes.index[data.nodes["label"] == "c0"][:3])
    result = model.predict(read(data.nodes[~left].drop(columns="label"), data))
    assert "lacks 23 of the model's labelled nodes" in repr(result)
    assert "No label of 'c2' is left, so such items now count as unknown" in repr(result)
    assert result.facts.classes == {"c0": 17, "c1": 20}
    assert result.table["unknown"][data.truth[~left] == "c2"].mean() > 0.8
    assert model.classes_ == ["c0", "c1", "c2"]


def test_old_fits_go_on_with_the_labels_that_remain():
    data = sample()
    model = gk.NodeClassifier(NearestMean()).fit(data.graph())
    stays = data.nodes["label"] != "c2"
    result = model.predict(read(data.nodes[stays], data))
    assert "lacks 20 of the model's labelled nodes" in repr(result)
    assert "No label of 'c2' is left, though the model still predicts it" in repr(result)
    assert FITTED_AGAIN not in repr(result)
    assert result.facts.calibration_items == 40
    of_lost_class = result.table[data.truth[stays] == "c2"]
    assert (of_lost_class["closest"] == "c2").all()
    assert not of_lost_class["in_promise"].any()


def test_a_method_that_reads_its_labelled_nodes_refuses_to_lose_them():
    data = sample()
    model = gk.NodeClassifier(cases.NearestLabel()).fit(data.graph())
    with pytest.raises(gk.InputError, match=r"lacks 1 of the model's labelled nodes.*Include them, or fit again"):
        model.predict(read(data.nodes.drop(index=data.nodes["label"].first_valid_index()), data))


def with_new_labels(data):
    """Ten labels of a new class, and one that is changed."""
    nodes = data.nodes.copy()
    nodes.loc[300:309, "label"] = "c3"
    nodes.loc[nodes["label"].first_valid_index(), "label"] = "c1"
    return read(nodes, data)


def test_added_and_changed_labels_are_learned_from():
    data = sample()
    result = gk.NodeClassifier().fit(data.graph()).predict(with_new_labels(data))
    assert "also learned from 10 labels that the model did not have" in repr(result)
    assert "changes 1 label of the model's, and this run followed the data" in repr(result)
    assert result.facts.classes == {"c0": 19, "c1": 21, "c2": 20, "c3": 10}
    pd.testing.assert_frame_equal(result.table, gk.NodeClassifier().fit_predict(with_new_labels(data)).table)


def test_old_fits_mention_added_and_changed_labels():
    data = sample()
    model = gk.NodeClassifier(NearestMean()).fit(data.graph())
    result = model.predict(with_new_labels(data))
    assert "adds 10 labels that the model has not learned from" in repr(result)
    assert "changes 1 label of the model's, but it still follows its own" in repr(result)
    np.testing.assert_allclose(result.table["score"], model.result_.table["score"])


def test_another_spelling_is_the_same_label():
    data = sample()
    numbers = data.nodes["label"].map({"c0": 0, "c1": 1, "c2": 2}).fillna(-1).to_numpy(int)
    model = gk.NodeClassifier().fit(data.graph(), numbers)
    result = model.predict(read(data.nodes.assign(label=data.nodes["label"].str[1:]), data))
    assert "data changes" not in repr(result)
    pd.testing.assert_frame_equal(result.table, model.result_.table)


def test_whole_graphs_learn_from_added_labels_or_mention_them():
    data = shapes(count=30, labels=10)
    labels = data.labels[:90] + ["wheel"] * 8 + [None] * 22
    graphs = gk.GraphClassifier.as_data(data.graphs, labels)
    result = gk.GraphClassifier().fit(data.graphs, data.labels).predict(graphs)
    assert "also learned from 8 labels" in repr(result)
    assert (result.table["closest"][98:] == "wheel").mean() > 0.9

    model = gk.GraphClassifier("gin", method_options={"steps": 2, "width": 4}).fit(data.graphs, data.labels)
    result = model.predict(graphs)
    assert "adds 8 labels that the model has not learned from" in repr(result)
    assert "wheel" not in result.facts.classes


def assert_holds_only_labels(path, graph):
    tensors = safetensors.numpy.load_file(path).values()
    assert not any(tensor.dtype.kind == "f" for tensor in tensors)
    assert not any(len(graph) in tensor.shape for tensor in tensors)
    content = path.read_bytes()
    named = [f'"{key}"'.encode() in content for key in graph.keys.to_pylist()]
    assert named == (graph.labels.codes >= 0).tolist()


@pytest.mark.parametrize(("method", "columns"), [("auto", 0), ("gcn", 0), ("gcn", 3), ("scr", 0), (NearestMean(), 3)])
def test_a_file_does_not_give_away_the_edges(method, columns, tmp_path):
    graph = planted((50,) * 4, labels=10, columns=columns).graph()
    model = gk.NodeClassifier(method, method_options={"epochs": 2} if method in ("gcn", "scr") else None).fit(graph)
    result = reloaded(model, tmp_path, method=method).predict(graph)
    assert_holds_only_labels(tmp_path / "model", graph)
    assert FITTED_AGAIN in repr(result)
    pd.testing.assert_frame_equal(result.table, model.result_.table, atol=1e-5)


def test_an_earlier_file_keeps_its_answers_and_is_saved_anew_without_the_links(tmp_path, monkeypatch):
    graph = cases.few_columns()
    with monkeypatch.context() as earlier:
        earlier.setattr(NodeState, "hiding_the_edges", lambda state: state)
        gk.NodeClassifier(NearestMean()).fit(graph).save(tmp_path / "earlier")
    model = gk.load(tmp_path / "earlier", method=NearestMean())
    assert FITTED_AGAIN not in repr(model.predict(graph))
    model.save(tmp_path / "model")
    assert_holds_only_labels(tmp_path / "model", graph)

    gk.load(cases.STORED / "1-nodes-auto-few-columns.safetensors").save(tmp_path / "model")
    assert_holds_only_labels(tmp_path / "model", graph)
