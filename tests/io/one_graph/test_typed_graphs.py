from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import HeteroData

import graphken as gk
from graphken.estimators.evaluation import measures
from graphken.features.nodes.relations import relation_subsets
from tests.cli.test_commands import run

TRUTH = np.arange(400) % 4


def tables(features=True):
    """Papers with weak features, telling authors without any, and venues that say nothing."""
    rng, papers = np.random.default_rng(0), np.arange(400)
    values = 0.25 * rng.standard_normal((4, 40))[TRUTH] + rng.standard_normal((400, 40))
    labels = np.where((papers < 100) & (TRUTH < 3), TRUTH, None)
    nodes = {
        "author": pd.DataFrame({"id": range(80)}),
        "paper": pd.DataFrame({"id": papers, "label": labels}),
        "big_venue": pd.DataFrame({"id": range(10)}),
    }
    edges = {
        ("author", "writes", "paper"): pd.DataFrame(
            {"author": rng.integers(20, size=1200) * 4 + TRUTH.repeat(3), "paper": papers.repeat(3)}
        ),
        ("paper", "big_venue"): pd.DataFrame({"source": papers, "target": rng.integers(10, size=400)}),
    }
    return nodes, edges, {"paper": values} if features else {}


def read(features=True, **options):
    nodes, edges, matrices = tables(features)
    return gk.read_graph(nodes, edges, features=matrices, **options)


def test_types_are_numbered_in_turn_with_the_classified_first():
    graph = read()
    assert graph.starts == {"paper": 0, "author": 400, "big_venue": 480}
    assert relation_subsets(graph) == [
        ["author-writes-paper", "paper-big_venue"],
        ["author-writes-paper"],
        ["paper-big_venue"],
    ]
    venues = graph.adjacency(["paper-big_venue"])
    assert venues[:400, 480:].nnz == venues[480:, :400].nnz == venues.nnz / 2 == 400


@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize(
    ("method", "options"),
    [("auto", {}), ("scr", {"epochs": 40, "width": 32}), ("scr-m", {"epochs": 40, "backbone": "sage"})],
)
@pytest.mark.slow
def test_methods_use_the_types_without_features_and_reload(method, options, features, tmp_path):
    model = gk.NodeClassifier(method, method_options=options).fit(read(features))
    found = measures(model.result_, TRUTH.astype(object))
    assert len(model.result_.table) == 400
    assert found["accuracy"] > 0.9
    assert found["auroc"] > (0.95 if method == "auto" else 0.6)
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(
        gk.load(tmp_path / "model").predict(read(features)).table, model.result_.table, atol=1e-4
    )


def test_a_folder_and_hetero_data_give_the_same_answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (nodes, edges, features), data = tables(), HeteroData()
    Path("typed").mkdir()
    for kind, table in nodes.items():
        table.to_csv(f"typed/nodes_{kind}.csv", index=False)
        data[kind].num_nodes = len(table)
    for key, table in edges.items():
        table.to_csv(f"typed/edges_{'_'.join(key)}.csv", index=False)
        data[key[0], key[1] if len(key) == 3 else "in", key[-1]].edge_index = torch.tensor(table.to_numpy().T)
    np.save("typed/features_paper.npy", features["paper"])
    data["paper"].update(
        {
            "x": torch.tensor(features["paper"]),
            "y": torch.tensor(TRUTH),
            "train_mask": torch.tensor(nodes["paper"]["label"].notna()),
        }
    )
    expected = gk.NodeClassifier().fit_predict(read()).table["p_value"].to_numpy()
    assert run("nodes", "typed", "-o", "out") == 0
    assert pd.read_csv("out/predictions.csv")["p_value"].to_numpy() == pytest.approx(expected)
    assert gk.NodeClassifier().fit_predict(data).table["p_value"].to_numpy() == pytest.approx(expected)
    assert run("evaluate", "typed", "--hide", "1") == 0


def test_refusals():
    nodes, edges, _ = tables()
    with pytest.raises(gk.InputError, match="takes the methods auto, scr and scr-m"):
        gk.NodeClassifier("gcn").fit(read())
    with pytest.raises(gk.InputError, match="--classify"):
        gk.read_graph(nodes | {"author": nodes["author"].assign(label="a")}, edges)
    with pytest.raises(gk.InputError, match="no node table of the type 'topic'"):
        gk.read_graph(nodes, edges | {("paper", "topic"): pd.DataFrame()})
    with pytest.raises(gk.InputError, match="the node '10' is not in the node table"):
        gk.read_graph(nodes, edges | {("paper", "big_venue"): pd.DataFrame({"source": [0], "target": [10]})})
    with pytest.raises(gk.InputError, match="was fitted on 'paper'"):
        gk.NodeClassifier().fit(read()).predict(gk.read_graph(nodes, dict(list(edges.items())[:1])))


@pytest.mark.parametrize("names", [("paper_id", "author_id"), ("Papers", "writer")])
def test_edge_columns_are_matched_to_their_types(names):
    nodes = {"paper": pd.DataFrame({"id": [0, 1], "label": ["a", "b"]}), "author": pd.DataFrame({"id": [0, 1]})}
    (relation,) = gk.read_graph(nodes, {("author", "paper"): pd.DataFrame([[0, 1]], columns=names)}).relations
    assert (relation.source_set, relation.sources[0], relation.targets[0]) == ("author", 1, 0)
