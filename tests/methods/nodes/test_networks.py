import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

import graphken as gk
from graphken.core.method import TrainingLabels
from graphken.estimators.evaluation import measures
from graphken.features.nodes.encoding import encode
from graphken.methods.nodes import oodgat, supergat
from graphken.methods.nodes.plain import Plain
from tests.samples import planted


def training_labels(graph):
    rows = np.flatnonzero(graph.labels.codes >= 0)
    return TrainingLabels(rows, graph.labels.codes[rows], len(graph.labels.classes))


def test_oodgat_losses():
    scores, uniform = torch.tensor([3.0, -3, 1]), torch.full((4, 3), 0.25).log()
    result = oodgat.Pass(uniform, scores, 2 * scores, None)
    assert oodgat.entropy_loss(result, 0.6) == pytest.approx(math.log(4))
    assert oodgat.entropy_loss(result, 0.9999) == 0
    assert oodgat.entropy_loss(result._replace(log_probabilities=torch.randn(4, 3).log_softmax(0)), 0.6) > math.log(4)
    assert oodgat.discrepancy_loss(result) == pytest.approx(-1)
    assert (oodgat.decay(100), oodgat.decay(1000)) == pytest.approx((0.9, 0.34868), abs=1e-5)


def test_oodgat_consistency_follows_the_formula():
    torch.manual_seed(0)
    result = oodgat.Pass(torch.randn(4, 50).log_softmax(0), torch.randn(50), torch.randn(50), None)
    entropy = torch.distributions.Categorical(logits=result.log_probabilities.T).entropy()
    target = ((entropy - entropy.mean()) / entropy.std()).sigmoid()
    expected = -sum(torch.cosine_similarity(scores.sigmoid(), target, 0) for scores in result[1:3]) / 2
    torch.testing.assert_close(oodgat.consistency_loss(result), expected)


@pytest.mark.parametrize("score", ["att", "ent"])
@pytest.mark.slow
def test_oodgat_stops_by_itself_and_finds_the_unknown_class(score):
    data = planted(columns=40, apart=0.5)
    method, graph = oodgat.OODGAT(score), data.graph()
    prepared = method.prepare(encode(graph)[0])
    state = method.fit(prepared, training_labels(graph), np.random.default_rng(0))
    assert oodgat.WARM_UP < method.chosen(state)["epochs"] < method.epochs - 100
    assert roc_auc_score(data.truth == "c3", method.apply(state, prepared, np.arange(600)).score) > 0.95


@pytest.mark.parametrize("backbone", ["mlp", "gcn", "sage", "gat", "gatv2"])
@pytest.mark.slow
def test_every_backbone_with_every_score(backbone):
    data = planted(columns=40, apart=0.8)
    method, graph = Plain(backbone, epochs=40), data.graph()
    prepared, rows = method.prepare(encode(graph)[0]), np.arange(600)
    state = method.fit(prepared, training_labels(graph), np.random.default_rng(0))

    def score(**changes):
        return replace(method, **changes).apply(state, prepared, rows).score

    assert np.mean(method.apply(state, prepared, rows[:450]).probabilities.argmax(1) == rows[:450] // 150) > 0.93
    for name in ("msp", "entropy", "odin", "mahalanobis", "energy", "gnnsafe"):
        assert roc_auc_score(data.truth == "c3", score(score=name)) > 0.8, name
    np.testing.assert_allclose(score(score="odin", temperature=1), score(score="msp"))
    assert score(score="odin", temperature=1, perturbation=0.01).mean() < score(score="msp").mean()


@pytest.mark.parametrize(("degree", "homophily", "form"), [(3.9, 0.83, "mx"), (1.8, 0.16, "sd"), (35, 0.81, "gat")])
def test_the_recipe(degree, homophily, form):
    assert supergat.recipe(degree, homophily) == form


@pytest.mark.parametrize("within", [0.0, 0.5, 0.9])
def test_homophily_is_estimated_from_few_labels(within):
    graph = planted((300,) * 4, known=4, labels=40, homophily=within, degree=16).graph()
    estimate = supergat.estimated_homophily(graph.adjacency(), training_labels(graph))
    assert estimate == pytest.approx(within + (1 - within) / 4, abs=0.1)


@pytest.mark.parametrize(("method", "options"), [("supergat", {"epochs": 60}), ("auto", None)])
def test_edges_between_classes_rank_as_least_plausible(method, options):
    data = planted(columns=40, apart=0.8)
    result = gk.NodeClassifier(method, method_options=options, score_edges=True).fit_predict(data.graph())
    edges = result.edges
    across = (edges["source"].str[1:].astype(int) // 150 != edges["target"].str[1:].astype(int) // 150).to_numpy()
    assert roc_auc_score(across, edges["score"].to_numpy()) > 0.9
    assert edges["score"].is_monotonic_decreasing
    assert edges.sort_index()["source"].tolist() == data.edges["source"].tolist()
    assert measures(result, data.truth)["accuracy"] > 0.95
