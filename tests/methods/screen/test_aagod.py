import networkx as nx
import numpy as np
import pytest
import torch

import graphken as gk
from benchmarks.peers import aagod_original
from graphken.methods.screen.ppgn import PPGN
from graphken.nn.networks.batch import Batches
from graphken.nn.networks.contrastive import VIEWS, contrast_loss, onto_simplex, viewed
from tests.samples import shapes


def scores(method, known, new, **options):
    guard = gk.Guard(method=method, method_options={"encoder_steps": 10, **options}).fit(known)
    return guard.predict(new).table["score"].to_numpy()


def test_an_amplifier_that_has_learned_nothing_changes_nothing():
    known, new = shapes(20).graphs, shapes(5, seed=1).graphs
    plain = scores("mahalanobis", known, new)
    assert scores("aagod", known, new, learning_rate=0, keep_plain=False) == pytest.approx(plain, abs=1e-2)
    assert scores("aagod", known, new) != pytest.approx(plain, abs=1e-2)


def test_a_score_does_not_depend_on_the_order_of_nodes():
    graph, shuffled = shapes(1, seed=3).graphs[0], nx.Graph()
    shuffled.add_nodes_from(reversed(list(graph.nodes(data=True))))
    shuffled.add_edges_from(graph.edges)
    first, second = scores("aagod", shapes(20).graphs, [graph, shuffled])
    assert first == pytest.approx(second, abs=1e-2)


def test_the_authors_lof_by_hand():
    factors = aagod_original.lof_within(torch.tensor([[0.0], [1], [2], [10]], dtype=torch.float64) * 1e4, 2)
    assert factors.tolist() == pytest.approx([0.875, 1.3333, 0.875, 4.9583], abs=1e-4)


def test_the_authors_variant_by_hand():
    cross = torch.tensor([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
    assert aagod_original.ssd(torch.tensor([[1.0, 0], [2, 0]]), cross).tolist() == pytest.approx([1.5, 6])
    assert aagod_original.ssd(points := torch.randn(50, 4), points).mean().item() == pytest.approx(3.92, abs=1e-4)
    assert aagod_original.training_weights(torch.full((4,), 0.5), torch.tensor([0, 0, 1, 1])).tolist() == pytest.approx(
        [0.4] * 4
    )


def test_views_change_what_they_name():
    batch = Batches.of(gk.read_graphs(shapes(30).graphs).packed, None).take(np.arange(120))
    rng = np.random.default_rng(0)
    made = {name: viewed(batch, np.full(120, place), rng) for place, name in enumerate(VIEWS)}
    assert len(made["fewer nodes"].x) / len(batch.x) == pytest.approx(0.9, abs=0.03)
    assert made["subgraph"].graphs.sizes.tolist() == np.ceil(0.2 * batch.graphs.sizes).tolist()
    assert made["subgraph"].graphs.degrees.min() > 0
    assert made["fewer edges"].ends.shape[1] / batch.ends.shape[1] == pytest.approx(0.9, abs=0.03)
    assert (made["masked features"].x.abs().sum(1) == 0).float().mean().item() == pytest.approx(0.1, abs=0.03)
    assert torch.equal(made["same"].ends, batch.ends)
    assert contrast_loss(torch.eye(3), torch.eye(3)).item() == pytest.approx(np.log(2) - 5, abs=1e-5)
    assert onto_simplex(np.array([1.0, 0.6, -1])).tolist() == pytest.approx([0.7, 0.3, 0])


def test_ppgn_ignores_padding_and_tells_two_triangles_from_a_hexagon():
    graphs = [
        nx.cycle_graph(6),
        nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3)),
        nx.path_graph(7),
        nx.path_graph(8),
    ]
    batches = Batches.of(gk.read_graphs(graphs).packed, None)
    network = PPGN(batches.width, 2)
    together = network.embed(batches.take(np.arange(4)))[1]
    torch.testing.assert_close(together[2:3], network.embed(batches.take(np.array([2])))[1])
    assert not torch.allclose(together[0], together[1])
