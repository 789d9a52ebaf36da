import math

import pytest
import torch
from hypothesis import given

import graphken as gk
from benchmarks.peers.pyg_oodgat import PygOODGATConv, with_loops
from tests.samples import assert_same_gradients, edge_lists


@pytest.mark.parametrize("concat", [True, False])
@given(edge_lists())
def test_equals_the_layer_on_message_passing(concat, graph):
    count, _, pairs = graph
    torch.manual_seed(0)
    ours, peer = gk.nn.OODGATConv(5, 7, 3, concat=concat).eval(), PygOODGATConv(5, 7, 3, concat=concat).eval()
    torch.nn.init.normal_(ours.bias)
    peer.load_state_dict(ours.state_dict())
    x = torch.randn(count, 5, requires_grad=True)
    outputs = ours(x, pairs, return_scores=True), peer(x, with_loops(pairs, count), return_scores=True)
    assert_same_gradients(*outputs, [x, *ours.parameters()], [x, *peer.parameters()])


def test_attention_of_the_worked_example():
    layer = gk.nn.OODGATConv(3, 3, heads=1).eval()
    with torch.no_grad():
        layer.weight.copy_(torch.eye(3))
        layer.att.copy_(torch.logit(torch.tensor([[0.1, 0.1, 0.9]])))
    attention = layer(torch.eye(3), torch.tensor([[1, 2], [0, 0]]))[0]
    assert attention.tolist() == pytest.approx([0.40828, 0.40828, 0.18345], abs=1e-5)
    assert attention.max() / attention.min() <= math.e


def test_zero_vector_gives_the_mean_and_its_sign_only_flips_the_scores():
    layer, x, pairs = gk.nn.OODGATConv(4, 7, heads=3).eval(), torch.randn(3, 4), torch.tensor([[1, 2], [0, 0]])
    out, scores = layer(x, pairs, return_scores=True)
    layer.att.data.neg_()
    torch.testing.assert_close(layer(x, pairs, return_scores=True), (out, -scores))
    layer.att.data.zero_()
    torch.testing.assert_close(layer(x, pairs)[0], x.mean(0) @ layer.weight)
