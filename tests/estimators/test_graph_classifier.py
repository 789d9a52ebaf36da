from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import graphken as gk
from graphken.calibrate.folds import split
from graphken.estimators.evaluation import measures
from graphken.methods.graphs import METHODS
from graphken.methods.graphs.auto import Auto
from tests.samples import shape, shapes, smiles

QUICK = {"secl": {"steps": 40, "refresh": 10, "width": 16}, **{name: {"steps": 40} for name in ("gin", "gcn", "sage")}}


def model(method="auto", **parameters):
    return gk.GraphClassifier(method, method_options=QUICK.get(method), **parameters)


@pytest.fixture(scope="module")
def sample():
    return shapes()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_each_method_finds_the_unlabelled_family_and_reloads(method, sample, tmp_path):
    fitted = model(method).fit(sample.graphs, sample.labels)
    found = measures(fitted.result_, sample.truth)
    assert found["accuracy"] > 0.95
    assert found["auroc"] > 0.9
    fitted.save(tmp_path / "model.safetensors")
    again = gk.load(tmp_path / "model.safetensors").predict(sample.graphs)
    pd.testing.assert_frame_equal(again.table, fitted.result_.table, atol=1e-4)


@pytest.mark.parametrize("method", ["auto", "gin"])
def test_predict_judges_new_graphs_whose_ids_are_those_of_old_ones(method, sample):
    new = shapes(20, seed=1)
    result = model(method).fit(sample.graphs, sample.labels).predict(new.graphs)
    assert (len(result.table), result.summary["labelled"], result.summary["unlabelled"]) == (80, 0, 80)
    found = measures(result, new.truth)
    assert found["unknowns_found"] > 0.7 > 0.2 > found["false_flags"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_empty_lone_and_disconnected_graphs_are_ordinary(method):
    odd = [nx.Graph(), nx.empty_graph(1), nx.empty_graph(3), nx.disjoint_union(nx.path_graph(2), nx.cycle_graph(3))]
    for graphs in (odd * 8, [nx.Graph()] * 32, [nx.empty_graph(1)] * 32):
        table = model(method).fit_predict(graphs, ["a", "b", None, None] * 8).table
        assert np.isfinite(table[["score", "p_value", "confidence"]]).all(axis=None)


def test_the_promise_holds_over_draws():
    rates = [
        measures(model(seed=seed).fit_predict(*(drawn := shapes(seed=seed))[:2]), drawn.truth) for seed in range(8)
    ]
    assert np.mean([rate["false_flags"] for rate in rates]) < 0.07


def test_one_count_among_many_can_be_the_class():
    rng, graphs, reds = np.random.default_rng(0), [], np.arange(300) % 4
    for count in reds:
        graphs.append(graph := shape("ring", rng))
        colours = ["red"] * count + rng.choice(["blue", "green", "grey"], len(graph) - count).tolist()
        nx.set_node_attributes(graph, dict(enumerate(colours)), "colour")
    found = measures(
        model().fit_predict(graphs, np.where((np.arange(300) < 60) & (reds != 2), reds, -1)), reds.astype(object)
    )
    assert found["accuracy"] > 0.98
    assert found["auroc"] > 0.98


def test_continuous_attributes_tell_classes_apart():
    rng, graphs, truth = np.random.default_rng(0), [], np.arange(240) % 4
    for number in truth:
        graphs.append(graph := nx.path_graph(4))
        places = np.random.default_rng(number).standard_normal((4, 2)) + 0.2 * rng.standard_normal((4, 2))
        nx.set_node_attributes(graph, dict(enumerate(places)), "position")
    found = measures(
        model().fit_predict(graphs, np.where((np.arange(240) < 60) & (truth < 3), truth, -1)), truth.astype(object)
    )
    assert min(found["accuracy"], found["auroc"]) > 0.95


def test_graphs_outside_the_sample_are_judged_as_well(sample):
    found = measures(gk.GraphClassifier(Auto(sample=80)).fit_predict(sample.graphs, sample.labels), sample.truth)
    assert min(found["accuracy"], found["auroc"]) > 0.95


def test_a_fit_does_not_see_the_labels_that_calibrate_it(sample):
    graphs, seen = gk.read_graphs(sample.graphs, labels=sample.labels), []

    class Spy(Auto):
        def fit(self, prepared, training_labels, rng):
            seen.append(set(training_labels.rows))
            return super().fit(prepared, training_labels, rng)

    gk.GraphClassifier(Spy()).fit(replace(graphs))
    folds = split(graphs.labels, np.random.default_rng(0))
    assert [rows == set(folds.rows[folds.fold != fold]) for fold, rows in enumerate(seen)] == [True] * 5


def test_molecules_with_unreadable_rows_and_repeats():
    families = ("acid", "amine", "arene", "sulfone")
    table = pd.DataFrame(
        {"smiles": [text for family in families for text in smiles(family, 50)], "use": np.repeat(families, 50)}
    )
    truth = table["use"].to_numpy(copy=True)
    table.loc[(table.index % 50 >= 15) | (truth == "sulfone"), "use"] = None
    table.loc[[0, 20], "smiles"] = "C1CC", "N(C)(C)(C)(C)C"
    table = pd.concat([table, table.loc[[30] * 25]], ignore_index=True)
    result = model().fit_predict(gk.read_graphs(table, label="use"))
    answer = result.table
    assert answer["id"].tolist() == list(range(1, 226))
    assert answer.loc[0, ["prediction", "unknown", "problem"]].tolist() == [
        "acid",
        False,
        "unreadable: not a valid SMILES",
    ]
    assert answer.loc[20, ["prediction", "closest", "p_value"]].isna().all()
    assert (result.summary["graphs"]["unreadable"], result.summary["unlabelled"]) == (2, 179)
    assert "2 of 225 molecules could not be read" in repr(result)
    assert answer["score"][200:].to_numpy() == pytest.approx(answer["score"][30], abs=1e-4)
    assert roc_auc_score(truth[21:] == "sulfone", answer["score"][21:200].to_numpy()) > 0.95


def test_evaluate_and_clone(sample):
    evaluation = gk.evaluate(clone(model(false_flags=0.1)), sample.graphs, labels=list(sample.truth), hide="star")
    assert evaluation.mean["auroc"] > 0.95


def test_features_that_differ_from_the_fitted_ones_are_refused(sample):
    with pytest.raises(gk.InputError, match="new graphs have no features, but the known ones have the kinds 'colour'"):
        model().fit(sample.graphs, sample.labels).predict([nx.path_graph(3)])
