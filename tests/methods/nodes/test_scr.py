from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch

import graphken as gk
from graphken.core import operators
from graphken.features.nodes.encoding import encode
from graphken.learners.smoothing import CorrectAndSmooth
from graphken.methods.nodes.scr.backbones import BackboneName
from graphken.methods.nodes.scr.consistency import Consistency, disagreement, divergence, sharpened
from graphken.methods.nodes.scr.hop_models import Sizes, hop_model
from graphken.methods.nodes.scr.method import SCR
from graphken.methods.nodes.scr.sampling import sampled_edges
from graphken.persistence.codec import from_tree, to_tree
from tests.samples import planted

QUICK = SCR(epochs=40, stage_epochs=30, width=16, learning_rate=0.02, top=0.7, down=0.6, batch=400)


@pytest.fixture(scope="module")
def task():
    sample = planted(known=4, labels=10, columns=40, apart=0.3)
    graph = sample.graph()
    rows = np.flatnonzero(graph.labels.codes >= 0)
    return encode(graph)[0], gk.TrainingLabels(rows, graph.labels.codes[rows], 4), np.repeat(np.arange(4), 150)


def output(method, task):
    prepared = method.prepare(task[0])
    return method.apply(method.fit(prepared, task[1], np.random.default_rng(0)), prepared, np.arange(600))


def accuracy(method, task):
    return np.mean(output(method, task).probabilities.argmax(1) == task[2])


def test_the_losses_by_hand():
    chances = torch.tensor([[0.6, 0.3, 0.1]], requires_grad=True)
    target = sharpened(chances, 0.5)
    assert target[0].tolist() == pytest.approx([0.78261, 0.19565, 0.02174], abs=1e-5)
    assert not target.requires_grad
    assert disagreement(chances[None], 0.5).item() == pytest.approx(0.05036, abs=1e-5)
    assert divergence(chances, target).item() == pytest.approx(0.12142, abs=1e-5)
    assert divergence(chances, sharpened(chances, 1)).item() == pytest.approx(0, abs=1e-6)


def test_the_schedules():
    settings = Consistency(top=0.9, down=0.8, decay=0.999)
    assert settings.threshold(400 / 800) == pytest.approx(0.85)
    assert [settings.momentum(epoch) for epoch in range(3)] == pytest.approx([0, 1 / 2, 2 / 3])


@pytest.mark.parametrize(
    ("name", "inputs", "hops", "width", "layers", "count"),
    [("gamlp", 100, 6, 512, 2, 3_335_831), ("sagn", 768, 4, 256, 1, 1_154_654)],
)
def test_parameter_counts_are_the_authors(name, inputs, hops, width, layers, count):
    network = hop_model(name, Sizes(inputs, 47, hops, 1, width, layers, 0.5, 0, 0, 0))
    assert sum(parameter.numel() for parameter in network.parameters()) == count


def test_hop_weights():
    sizes, encoded = Sizes(3, 2, 4, 0, 8, 2, 0.5, 0, 0, 0), torch.randn(4, 5, 8)
    assert hop_model("sagn", sizes).network.hop_weights(encoded).unique().tolist() == [0.25]
    attention = hop_model("gamlp", sizes).network.attention
    scores = [attention.activation(attention.score(torch.cat([encoded[0], encoded[0]], 1)))]
    for hop in range(1, 4):
        reference = (torch.stack(scores).softmax(0) * encoded[:hop]).sum(0)
        scores.append(attention.activation(attention.score(torch.cat([reference, encoded[hop]], 1))))
    torch.testing.assert_close(attention.hop_weights(encoded), torch.stack(scores).softmax(0))


@pytest.mark.parametrize("symmetric", [False, True])
def test_hops_are_powers_of_the_normalised_adjacency(symmetric, task):
    edges = task[0].adjacency
    hops = SCR(symmetric=symmetric).prepare(task[0]).hops.features[0]
    step = (
        operators.symmetrically_normalised(operators.with_loops(edges))
        if symmetric
        else operators.row_normalised(edges)
    )
    assert hops[2].array == pytest.approx(step @ (step @ task[0].features), abs=1e-5)


@pytest.mark.parametrize("backbone", get_args(BackboneName))
@pytest.mark.slow
def test_every_backbone_learns_under_scr_m(backbone, task):
    assert accuracy(replace(QUICK, backbone=backbone, decay=0.9, label_hops=9), task) > (
        0.5 if backbone == "mlp" else 0.7
    )


@pytest.mark.slow
def test_consistency_helps_the_classes_and_leaves_the_score_alone(task):
    method = replace(QUICK, backbone="sage", epochs=80)
    assert accuracy(method, task) > accuracy(replace(method, consistency=0), task)
    weak, strong = (output(replace(method, consistency=weight), task) for weight in (0.1, 2))
    assert np.array_equal(weak.score, strong.score)
    assert not np.allclose(weak.probabilities, strong.probabilities, atol=0.01)


@pytest.mark.parametrize(
    "settings",
    [{"form": "views"}, {"stages": 3, "label_hops": 9, "stage_threshold": 0.6}, {"top": 0.9999999, "down": 0.9999999}],
)
def test_other_forms_of_training_and_an_empty_choice_of_nodes(settings, task):
    assert accuracy(replace(QUICK, **settings), task) > 0.85


def test_correct_and_smooth(task):
    plain = replace(QUICK, backbone="mlp", consistency=0)
    assert accuracy(replace(plain, correct=0.4, smooth=0.8), task) > accuracy(plain, task) + 0.05
    labels = gk.TrainingLabels(np.array([0]), np.array([0]), 2)
    even = np.full((2, 2), 0.5, np.float32)
    smoothed = CorrectAndSmooth(correct=0, smooth=0.5).transform(even, labels, lambda values: values[::-1])
    assert smoothed[1] == pytest.approx([2 / 3, 1 / 3])


def test_state_that_is_read_back_gives_the_same_output(task):
    method = replace(QUICK, epochs=4, stage_epochs=2, stages=2, label_hops=2, columns=8, correct=0.4, smooth=0.5)
    prepared = method.prepare(task[0])
    state = method.fit(prepared, task[1], np.random.default_rng(0))
    learned = from_tree(to_tree(method.learned_in(prepared)), method.learned_type)
    read_back = from_tree(to_tree(state), method.fit_type)
    rows = np.arange(600)
    again = method.apply(read_back, method.prepare(task[0], learned), rows)
    np.testing.assert_equal(again, method.apply(state, prepared, rows))


def test_sampled_edges_are_distinct_edges(task):
    edges, nodes = task[0].adjacency, np.arange(600)
    targets, sources, _ = sampled_edges(edges, nodes, 5, np.random.default_rng(0))
    assert np.array_equal(np.bincount(targets, minlength=600), np.minimum(np.diff(edges.indptr), 5))
    assert edges[targets, sources].all()
    assert len(set(zip(targets, sources, strict=True))) >= 0.97 * len(targets)
