from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.estimators.evaluation import measures
from graphken.features.nodes.encoding import encode
from graphken.features.nodes.unreduced import NeighbourClasses
from graphken.methods.nodes.auto.method import Auto
from graphken.methods.nodes.auto.novelty import KINDS
from graphken.results.wording import most_by_chance
from tests.samples import Planted, planted


def run(data, **options):
    result = gk.NodeClassifier().fit_predict(data.graph(**options))
    return measures(result, data.truth), result.summary["chosen"][0]


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"columns": 0},
        {"homophily": 0, "columns": 40, "apart": 0.8},
        {"labels": 5},
        {"sizes": (100,) * 12, "known": 2},
        {"sizes": (40,) * 60, "known": 50, "labels": 5, "columns": 40},
    ],
    ids=["usual", "no features", "misleading edges", "five labels", "mostly unknown", "many classes"],
)
def test_it_classifies_and_detects(shape):
    found, _ = run(planted(**shape))
    assert found["accuracy"] > 0.93
    assert found["auroc"] > 0.95


def test_rare_unknowns_are_found_by_other_evidence_than_clusters():
    found, chosen = run(planted((400, 400, 400, 12), columns=40, apart=0.7))
    assert chosen["evidence"].get("clusters without labels", 0) < 0.5
    assert found["auroc"] > 0.95


def test_useless_columns_give_way_to_the_links():
    found, chosen = run(planted(apart=0))
    assert chosen["features"]["links"] > 0.9
    assert found["auroc"] > 0.95


def test_amounts_on_edges_tell_classes_apart():
    data = planted(columns=0, homophily=0, degree=20)
    paid = np.exp(pd.Series(data.truth, data.nodes["id"]).str[1].astype(int)[data.edges["source"]].to_numpy() * 2.0)
    found, chosen = run(data._replace(edges=data.edges.assign(paid=paid)), directed=True)
    assert chosen["features"]["activity"] > 0.9
    assert found["accuracy"] > 0.9


@pytest.mark.slow
def test_the_promise_holds_over_draws():
    rates = [run(planted(apart=0.7, homophily=0.6, labels=40, seed=seed))[0]["false_flags"] for seed in range(25)]
    assert 0.02 < np.mean(rates) < 0.055


@pytest.mark.parametrize(
    ("count", "columns"), [(2, {}), (12, {"x": 1.0}), (12, {"x": [0, 1e300] * 6}), (12, {"t": "a b"})]
)
def test_degenerate_graphs_give_finite_answers(count, columns):
    nodes = pd.DataFrame({"id": range(count), "label": ["a", "b"] + [None] * (count - 2), **columns})
    table = gk.NodeClassifier().fit_predict(gk.read_graph(nodes, pd.DataFrame({"source": [], "target": []}))).table
    assert np.isfinite(table[["score", "p_value", "confidence"]].to_numpy(float)).all()
    assert not table["unknown"].any()


def catalogue(share, seed=0):
    """Eight topics, each with words of its own among many common ones, and no useful edges. The last is rare."""
    rng = np.random.default_rng(seed)
    topic = np.repeat(np.arange(8), [400] * 7 + [100])
    own_words = 25 * topic[:, None] + rng.integers(25, size=(len(topic), 2))
    words = np.hstack([own_words, 1000 + rng.zipf(1.3, (len(topic), 5)) % 3000])
    truth = np.char.add("c", topic.astype(str)).astype(object)
    labels = np.where((rng.random(len(topic)) < share) & (topic < 7), truth, None)
    nodes = pd.DataFrame(
        {"id": range(len(topic)), "label": labels, "title": [" ".join(f"w{n}" for n in w) for w in words]}
    )
    return Planted(nodes, pd.DataFrame(rng.integers(len(topic), size=(3000, 2)), columns=["source", "target"]), truth)


def test_more_labels_find_a_rare_class_better():
    few, many = (run(catalogue(share))[0] for share in (0.04, 0.4))
    assert 0.6 < few["auroc"] < many["auroc"] - 0.1
    assert many["auroc"] > 0.97
    assert many["accuracy"] > 0.97
    assert many["false_flags"] < 0.07


def test_trees_find_the_two_columns_that_matter_and_a_gap_between_the_classes():
    rng = np.random.default_rng(0)
    values = rng.random((3000, 10))
    cell = 3 * (3 * values[:, 0]).astype(int) + (3 * values[:, 1]).astype(int)
    truth = np.where(cell == 4, "middle", np.where(cell % 2, "side", "corner")).astype(object)
    labels = np.where((rng.random(3000) < 0.35) & (cell != 4), truth, None)
    nodes = pd.DataFrame(values).add_prefix("x").assign(id=range(3000), label=labels)
    found, chosen = run(Planted(nodes, None, truth))
    assert max(chosen["classifiers"], key=chosen["classifiers"].get) == "trees"
    assert found["accuracy"] > 0.92
    assert found["auroc"] > 0.85


def test_the_summary_names_the_evidence_that_makes_the_score():
    data = planted()
    method, graph = Auto(), data.graph()
    prepared, rows = method.prepare(encode(graph)[0]), np.flatnonzero(graph.labels.codes >= 0)
    fit = method.fit(prepared, gk.TrainingLabels(rows, graph.labels.codes[rows], 3), np.random.default_rng(0))
    shares, pool = method.chosen(fit)["evidence"], np.delete(np.arange(600), rows)
    assert sum(shares.values()) == pytest.approx(1, abs=0.03)
    weights = fit.novelty.weights
    for words, share in shares.items():
        only = replace(weights, weights=weights.weights * [KINDS[name].words == words for name in weights.names])
        part = method.apply(replace(fit, novelty=replace(fit.novelty, weights=only)), prepared, pool).score
        assert part.std() / method.apply(fit, prepared, pool).score.std() == pytest.approx(share, abs=0.1)


def test_labels_in_patches_are_noticed_and_not_compared_with_the_pool():
    data = planted(sizes=(600,) * 4, degree=4, labels=40)
    assert not run(data)[1]["labels_linked_to_each_other"]
    graph = nx.from_pandas_edgelist(data.edges)
    patches = {node for seed in data.nodes.dropna()["id"][::4] if seed in graph for node in (seed, *graph[seed])}
    labels = np.where(data.nodes["id"].isin(patches) & (data.truth != "c3"), data.truth, None)
    chosen = run(data._replace(nodes=data.nodes.assign(label=labels)))[1]
    assert chosen["labels_linked_to_each_other"]
    assert "few labels among similar nodes" not in chosen["evidence"]


def test_a_node_s_own_label_is_not_among_its_neighbours_classes():
    neighbours = NeighbourClasses(encode(planted().graph())[0])
    rows, classes = np.arange(0, 600, 3), np.arange(200) % 2
    assert np.array_equal(neighbours.transform(rows, classes, 2)[0], neighbours.transform(rows[1:], classes[1:], 2)[0])


@pytest.mark.parametrize("side", [4, 5, 6, 8])
@pytest.mark.parametrize("labels_a_side", [1, 2])
def test_a_class_with_one_label_in_a_fold_keeps_its_nodes(side, labels_a_side):
    ends = range(labels_a_side)
    labels = dict.fromkeys(ends, "left") | {2 * side - 1 - node: "right" for node in ends}
    table = gk.NodeClassifier().fit_predict(nx.barbell_graph(side, 0), labels).table
    assert (table["prob_left"] > 0.5).tolist() == [True] * side + [False] * side


@pytest.mark.slow
def test_a_sign_of_something_new_is_seldom_seen_where_there_is_nothing():
    runs = [gk.NodeClassifier().fit_predict(planted((150,) * 3, seed=seed).graph()).facts for seed in range(20)]
    assert sum(run.flagged > most_by_chance(run) for run in runs) <= 3  # One is expected.
    assert np.mean([run.flagged / run.judged for run in runs]) <= 0.055
