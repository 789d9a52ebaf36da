from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from scipy import sparse

from graphken.kernels.edge_scores import Operands
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges, prepared
from graphken.runtime import threads
from tests.samples import assert_same_gradients, edge_lists


def layer(dropout=0.0):
    return SimpleNamespace(concat=True, bias=None, dropout=dropout, training=True, negative_slope=0.2)


def with_terms(sources, targets, heads, width, spread=1.0):
    parts = (
        torch.randn(sources, heads, width),
        spread * torch.randn(sources, heads),
        spread * torch.randn(targets, heads),
    )
    return [part.requires_grad_() for part in parts]


def run(score, parts, edges, dropout=0.0, **options):
    return attend(layer(dropout), score, Operands(parts[0], parts[1], None, parts[2]), edges, **options)


def assert_matches_plain_torch(score, parts, edges):
    doubles = [part.detach().double().requires_grad_() for part in parts]
    assert_same_gradients([run(score, parts, edges)[0]], [run(score, doubles, edges)[0]], parts, doubles)


@pytest.mark.parametrize(("heads", "width"), [(1, 1), (3, 7), (4, 32), (2, 35)])
@given(edge_lists(bipartite=True))
def test_kernel_matches_plain_torch(heads, width, graph):
    sources, targets, pairs = graph
    torch.manual_seed(0)
    assert_matches_plain_torch(
        "oodgat", with_terms(sources, targets, heads, width), prepared(pairs, targets, sources, 0)
    )


def test_a_hub_with_logits_far_apart_does_not_overflow():
    torch.manual_seed(0)
    pairs = torch.stack([torch.arange(5000), torch.zeros(5000, dtype=torch.long)])
    assert_matches_plain_torch("gat", with_terms(5000, 5000, 3, 7, spread=60), prepared(pairs, 5000, 5000, 0))


def test_edge_weights_scale_attention_whatever_their_unit():
    torch.manual_seed(0)
    matrix = sparse.random_array((30, 30), density=0.2, rng=0, dtype=np.float32).tocsr()
    parts = with_terms(30, 30, 3, 7)
    assert_matches_plain_torch("oodgat", parts, Edges.with_loops(matrix))
    plain, scaled, unweighted = (
        run("oodgat", parts, Edges.with_loops(form))[0] for form in (matrix, matrix * 1000, matrix.ceil())
    )
    torch.testing.assert_close(plain, scaled)
    assert not torch.allclose(plain, unweighted)


def test_dropout_uses_one_mask_forward_and_backward():
    torch.manual_seed(0)
    pairs = torch.randint(200, (2, 6000))
    edges, parts = prepared(pairs, 200, 200, 0, with_ids=True), with_terms(200, 200, 3, 7)
    out, applied = run("gat", parts, edges, dropout=0.6, with_attention=True)
    kept = (applied > 0).float()
    assert kept.mean() == pytest.approx(0.4, abs=0.015)
    assert torch.corrcoef(kept.T).triu(1).abs().max() < 0.05

    doubles = [part.detach().double().requires_grad_() for part in parts]
    masked = run("gat", doubles, edges)[1] * kept / 0.4
    expected = torch.zeros(200, 3, 7).double().index_add(0, pairs[1], masked[..., None] * doubles[0][pairs[0]])
    assert_same_gradients([out, applied], [expected.flatten(1), masked], parts, doubles)


def test_a_seed_repeats_on_any_number_of_threads():
    pairs, parts, runs = torch.randint(500, (2, 9000)), with_terms(500, 500, 4, 32), []
    for seed, count in ((1, 1), (1, 2), (2, 2)):
        torch.manual_seed(seed)
        with threads.limited(count):
            out = run("oodgat", parts, prepared(pairs, 500, 500, 0), dropout=0.5)[0]
            runs.append(torch.cat([out.flatten(), *(part.flatten() for part in torch.autograd.grad(out, parts, out))]))
    assert torch.equal(runs[0], runs[1])
    assert not torch.equal(runs[0], runs[2])


def test_nan_reaches_the_output():
    parts = [part.detach() for part in with_terms(2, 2, 3, 7)]
    parts[1][0] = torch.nan
    out = run("oodgat", parts, prepared(torch.tensor([[0], [1]]), 2, 2, 0))[0]
    assert out[1].isnan().all()
    assert (out[0] == 0).all()


def test_operands_of_the_wrong_size_are_refused_before_the_kernel():
    with pytest.raises(ValueError, match="source_rows has shape"):
        run("oodgat", with_terms(3, 5, 3, 7), prepared(torch.tensor([[4], [1]]), 5, 5, 0))
