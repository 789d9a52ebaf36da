import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import normalized_mutual_info_score

import graphken as gk
from graphken.estimators.evaluation import measures
from graphken.features.embedding import unit
from graphken.results.explain.groups import UNGROUPED, find_groups
from tests.cli.test_commands import run
from tests.samples import planted, shapes, smiles

NODES = ["nodes", "nodes.csv", "edges.csv", "-o", "out"]


@pytest.fixture(scope="module")
def sample():
    """Three known classes and two hidden ones, each with a word of its own, and c4 with a column of its own."""
    sample, rng = planted((200,) * 5, labels=30, columns=8), np.random.default_rng(0)
    common = ["the", "of", "new", "big", "red", "old"]
    sample.nodes["note"] = [" ".join([*rng.choice(common, 4), f"word{name}"]) for name in sample.truth]
    sample.nodes["height"] = rng.normal(170, 5, 1000) + 40 * (sample.truth == "c4")
    return sample


@pytest.fixture(scope="module")
def result(sample):
    return gk.NodeClassifier().fit_predict(sample.graph(text="note"))


@pytest.fixture
def files(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample.nodes.to_csv("nodes.csv", index=False)
    sample.edges.to_csv("edges.csv", index=False)


def test_groups_are_the_hidden_classes_in_their_own_words(sample, result):
    table, hidden = result.table, sample.truth > "c2"
    assert table["group"][~table["unknown"]].isna().all()
    assert normalized_mutual_info_score(sample.truth[hidden], table["group"][hidden].fillna(0)) > 0.9
    for group in result.groups.head(2).itertuples():
        (name,) = set(sample.truth[table["id"].isin(group.typical)])
        traits = {trait["name"]: trait for trait in group.traits}
        assert group.size == (table["group"] == group.group).sum()
        assert traits[f"word{name}"]["here"] > 0.9 > 0.1 > traits[f"word{name}"]["elsewhere"]
        assert name == "c3" or traits["height"]["here"] == pytest.approx(210, abs=3)


def test_the_number_of_groups_is_found_and_strays_are_left_out():
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((8, 30))
    flagged, others = (
        unit((centres[rows] + 0.4 * rng.standard_normal((len(rows), 30))).astype(np.float32))
        for rows in (np.repeat(range(8), [150, 80, 40, 30, 5, 5, 5, 5]), np.repeat(range(4, 8), 300))
    )
    found = find_groups(flagged, others, 1.0, rng).of(flagged)
    assert normalized_mutual_info_score(found[:300], np.repeat(range(4), [150, 80, 40, 30])) == pytest.approx(1)
    assert np.mean(found[300:] == UNGROUPED) >= 0.75


def test_reasons_for_any_item(sample, result):
    reasons, graph = result.reasons("n999"), sample.graph()
    assert {"wordc4", "height"} <= {trait["name"] for trait in reasons["differs"]}
    assert sum(reasons["neighbours"].values()) == np.diff(graph.adjacency().indptr)[999]
    labelled = result.table[result.table["given"] == "c0"]["id"].iloc[0]
    nearest = result.reasons(labelled)["nearest"]
    assert [own["label"] for own in nearest] == ["c0"] * 3
    assert labelled not in [own["id"] for own in nearest]
    with pytest.raises(gk.InputError, match="No scored item has the id 'x'"):
        result.reasons("x")


def test_a_wrong_label_is_listed(sample):
    nodes = sample.nodes.copy()
    row = nodes["label"].eq("c0").idxmax()
    nodes.loc[row, "label"] = "c1"
    doubtful = gk.NodeClassifier().fit_predict(gk.read_graph(nodes, sample.edges)).doubtful_labels
    assert doubtful[["id", "given", "closest"]].to_numpy().tolist() == [[f"n{row}", "c1", "c0"]]


def test_substructures_and_amplified_edges_of_molecules():
    guard = gk.Guard(method="aagod", method_options={"encoder_steps": 20}).fit(smiles("acid", 150))
    result = guard.predict(["x", *smiles("acid", 40, 1), *smiles("sulfone", 40)])
    assert any("F" in trait["name"] or "S" in trait["name"] for trait in result.groups["traits"][0])
    edges, reasons = result.edges[result.edges["id"] == 80], result.reasons(80)
    assert reasons["amplified_edges"][0]["weight"] == pytest.approx(edges["weight"].max())
    assert reasons["nearest"][0]["id"] == result.table["nearest"][80]


def test_whole_graphs_are_described_by_their_shape():
    result = gk.GraphClassifier().fit_predict(*shapes()[:2])
    assert "triangles" in [trait["name"] for trait in result.groups["traits"][0][:2]]


def test_a_named_group_becomes_a_class_and_does_not_spoil_the_promise(sample, files):
    assert run(*NODES) == 0
    listed = pd.read_csv("out/label_next.csv")
    asked = listed["label"].isna()
    assert (asked.sum(), (~asked).sum()) == (json.loads(Path("out/summary.json").read_text())["label_next"], 90)
    listed.loc[asked, "label"] = sample.truth[listed["id"][asked].str[1:].astype(int)]
    assert set(listed["label"][:2]) == {"c3", "c4"}
    listed.to_csv("out/label_next.csv", index=False)

    assert run(*NODES, "--labels", "out/label_next.csv") == 0
    assert pd.read_csv("out/label_next.csv").equals(listed)
    again = pd.read_csv("out/label_next_2.csv").dropna(subset="label").set_index("id")
    assert again["suggested"].to_dict() == listed.set_index("id")["suggested"].to_dict()
    second = gk.NodeClassifier().fit_predict(sample.graph(labels="out/label_next.csv"))
    found = measures(second, sample.truth)
    assert found["accuracy"] > 0.9
    assert found["false_flags"] < 0.07
    assert second.summary["calibration_items"] <= 100


def test_ids_and_labels_that_look_like_formulas_come_back(tmp_path):
    sample = planted()
    nodes = sample.nodes.assign(id="=" + sample.nodes["id"], label="+ " + sample.nodes["label"])
    graph = gk.read_graph(nodes, "=" + sample.edges)
    gk.NodeClassifier().fit_predict(graph).write(tmp_path, report=False)
    assert "\n'=n" in (tmp_path / "label_next.csv").read_text().replace('"', "")
    again = gk.read_graph(nodes, "=" + sample.edges, labels=tmp_path / "label_next.csv")
    assert again.labels.given.tolist() == graph.labels.given.tolist()
