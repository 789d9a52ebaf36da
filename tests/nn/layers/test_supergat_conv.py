import math

import numpy as np
import pytest
import torch

import graphken as gk
from graphken.kernels import pairs
from graphken.nn.ops.edges import prepared


@pytest.mark.parametrize(
    ("form", "score", "logit"), [("GO", 2, 2), ("DP", 1, 1), ("SD", 0.70711, 0.70711), ("MX", 1.46212, 1)]
)
def test_the_worked_example(form, score, logit):
    layer = gk.nn.SuperGATConv(2, 2, attention_type=form, add_self_loops=False).eval()
    layer.lin.weight.data = torch.eye(2)
    if layer.att_l is not None:
        layer.att_r.data, layer.att_l.data = torch.tensor([[[1.0, 0]]]), torch.tensor([[[0.0, -1]]])
    # Node 2 scores 0 in every form, so the log-odds of the attention on node 1 is its score.
    x, edges = torch.tensor([[1.0, 2], [3, -1], [-2, 1]]), torch.tensor([[1, 2], [0, 0]])
    share = (layer(x, edges)[0, 0] + 2) / 5
    assert torch.logit(share).item() == pytest.approx(score, abs=1e-4)
    assert layer.edge_logits(layer.operands(x, edges)[0], np.array([0]), np.array([1])).item() == pytest.approx(
        logit, abs=1e-5
    )


@pytest.mark.parametrize("form", ["GO", "DP", "SD", "MX"])
def test_zero_features_give_a_loss_of_ln_2(form):
    layer = gk.nn.SuperGATConv(2, 2, attention_type=form)
    layer(torch.zeros(20, 2), torch.randint(20, (2, 30)))
    assert layer.get_attention_loss().item() == pytest.approx(math.log(2))


def test_go_equals_gat():
    layer, gat = gk.nn.SuperGATConv(5, 7, 3, attention_type="GO"), gk.nn.GATConv(5, 7, 3)
    gat.lin, gat.att_src, gat.att_dst = layer.lin, layer.att_l, layer.att_r
    x, edges = torch.randn(9, 5), torch.randint(9, (2, 30))
    torch.testing.assert_close(layer(x, edges), gat(x, edges))


def test_the_draw_has_exact_counts():
    ring = torch.stack([torch.arange(50), (torch.arange(50) + 1) % 50])
    layer = gk.nn.SuperGATConv(2, 2, edge_sample_ratio=0.8, neg_sample_ratio=0.5)
    layer(torch.randn(50, 2), ring)
    assert (layer.att_y.sum(), len(layer.att_y)) == (80, 120)
    layer.get_attention_loss().backward()
    assert not layer.att_l.grad.any()


def test_edges_are_drawn_evenly_without_replacement():
    rows, rng = prepared(torch.stack([torch.arange(10)] * 2), 10, 10, 0).by_target, np.random.default_rng(0)
    draws = np.array([pairs.draw_edges(rows, 3, rng)[1] for _ in range(2000)])
    assert (np.diff(draws) > 0).all()
    assert np.bincount(draws.ravel()) / 2000 == pytest.approx([0.3] * 10, abs=0.04)


def test_negatives_cover_exactly_the_non_edges_of_each_graph():
    listed, batch = torch.tensor([[0, 1, 4], [1, 2, 5]]), np.array([0, 0, 0, 0, 1, 1, 1])
    edges = prepared(listed, 7, 7, 0)
    found = pairs.draw_non_edges(edges.by_target, edges.by_source, 500, np.random.default_rng(0), batch)
    assert {tuple(sorted(pair)) for pair in zip(*found, strict=True)} == {
        (0, 2),
        (0, 3),
        (1, 3),
        (2, 3),
        (4, 6),
        (5, 6),
    }


def test_a_complete_graph_has_no_negatives():
    layer = gk.nn.SuperGATConv(2, 2)
    layer(torch.randn(4, 2), torch.ones(4, 4).nonzero().T)
    assert layer.att_y.tolist() == [1] * 16
