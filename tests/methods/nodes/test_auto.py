import numpy as np
import pandas as pd
import pytest

import graphken as gk
from graphken.estimators.evaluation import measures
from tests.samples import planted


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


def test_rare_unknowns_are_found_by_distance():
    found, chosen = run(planted((400, 400, 400, 12), columns=40, apart=0.7))
    assert "distance" in chosen["evidence"]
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
