"""Labels of a single class, and a node table without edges."""

import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.methods.nodes import METHODS
from tests.cli.test_commands import run
from tests.estimators.test_node_classifier import NearestMean
from tests.samples import planted, shapes, smiles

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_reads_well(result, name):
    assert "labelled in 1 class." in repr(result)
    assert "unlike the known class," in repr(result)
    assert "known classes" not in result.report()
    assert set(result.table["prediction"]) == {name, "unknown"}
    assert (result.table[f"prob_{name}"] == 1).all()
    assert set(result.groups["nearest_class"]) == {name}
    assert "typical of group 1" in result.label_next["why"].tolist()
    assert result.doubtful_labels.empty
    assert result.reasons(result.table["id"].iloc[-1])["differs"]


def test_nodes_of_one_class(tmp_path):
    data = planted((400, 100), known=1, labels=80, columns=40, apart=1)
    model = gk.NodeClassifier().fit(data.graph())
    assert_reads_well(model.result_, "c0")
    assert model.result_.table["unknown"][400:].mean() > 0.8
    assert model.result_.table["unknown"][:400].mean() < 0.1
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(gk.load(tmp_path / "model").predict(data.graph()).table, model.result_.table)


@pytest.mark.parametrize("strangers", [10, 100])
def test_molecules_of_one_class(strangers):
    molecules = smiles("acid", 200) + smiles("sulfone", strangers)
    result = gk.GraphClassifier().fit_predict(molecules, ["acid"] * 60 + [None] * (140 + strangers))
    assert result.table["unknown"][200:].mean() > 0.9
    assert result.table["unknown"][60:200].mean() < 0.12
    if strangers == 100:
        assert_reads_well(result, "acid")
        assert {fold["evidence"] for fold in result.facts.chosen} == {"distance and links to the labels"}


def test_a_model_of_one_class_judges_new_graphs(tmp_path):
    rings = shapes(count=40, kinds=("ring",)).graphs
    gk.GraphClassifier().fit(rings, ["ring"] * 40).save(tmp_path / "model")
    flags = (
        gk.load(tmp_path / "model").predict(shapes(count=10, seed=1, kinds=("ring", "star")).graphs).table["unknown"]
    )
    assert flags[:10].sum() <= 2
    assert flags[10:].all()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_very_few_labels_of_one_class(count):
    labels = ["acid"] * count + [None] * (20 - count)
    for result in (
        gk.GraphClassifier().fit_predict(smiles("acid", 20), labels),
        gk.NodeClassifier().fit_predict(planted((20,), known=1, labels=count).graph()),
    ):
        assert "Too few labels to flag anything" in repr(result)
        assert np.isfinite(result.table["score"]).all()


def test_a_method_must_say_that_it_takes_one_class():
    class Willing(NearestMean):
        takes_one_class = True

    graph = planted(known=1).graph()
    assert gk.NodeClassifier(Willing()).fit_predict(graph).facts.flagged
    for method in ("gcn", NearestMean()):
        with pytest.raises(gk.InputError, match=r"Every label is 'c0'.*Use --method auto"):
            gk.NodeClassifier(method).fit(graph)
    with pytest.raises(gk.InputError, match="needs two classes"):
        gk.GraphClassifier("gin").fit(smiles("acid", 20), ["acid"] * 20)


def test_a_table_without_edges(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    data = planted(apart=3)
    data.nodes.to_csv("nodes.csv", index=False)
    result = gk.NodeClassifier().fit_predict(gk.read_graph(data.nodes))
    assert result.table["unknown"][450:].mean() > 0.9
    assert "judged by their features alone" in repr(result)
    assert list(result.facts.features) == ["columns"]
    assert "neighbours" not in result.reasons("n500")
    assert "eighbours" not in result.report()

    assert run("nodes", "nodes.csv", "-o", "out") == 0
    assert "Edges: none." in capsys.readouterr().out
    assert run("predict", "out", "nodes.csv", "-o", "later", "--no-report") == 0
    for folder in ("out", "later"):
        assert pd.read_csv(f"{folder}/predictions.csv")["prediction"].tolist() == result.table["prediction"].tolist()
    assert run("evaluate", "nodes.csv", "--no-edges", "--hide", "c0") == 0


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"auto"}))
@pytest.mark.slow
def test_every_method_takes_a_table_without_edges(method):
    graph = gk.read_graph(planted((40,) * 3, labels=10).nodes)
    table = gk.NodeClassifier(method, method_options={"epochs": 2}).fit_predict(graph).table
    assert np.isfinite(table["score"]).all()


def test_what_a_table_without_edges_cannot_do():
    nodes = planted().nodes
    with pytest.raises(gk.InputError, match="has no features, so its nodes need an edge table too"):
        gk.read_graph(nodes[["id", "label"]])
    with pytest.raises(gk.InputError, match="--weight is about edges, and no edge table was given"):
        gk.read_graph(nodes, weight="x0")
    with pytest.raises(gk.InputError, match="--ignore names 'x9'"):
        gk.read_graph(nodes, ignore="x9")
