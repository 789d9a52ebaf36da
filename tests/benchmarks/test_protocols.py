import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import roc_auc_score

from benchmarks.data import datasets, draws, oodgat_protocol
from benchmarks.papers import supergat_grid, supergat_paper, supergat_studies
from benchmarks.peers import node_peers
from graphken.core.method import TrainingLabels
from graphken.evidence.logits import energy
from graphken.evidence.propagated import gnnsafe
from tests.samples import planted

PATH = datasets.symmetric(np.arange(29), np.arange(1, 30), 30)


def test_grasp_with_no_clique_is_plain_propagation():
    logits = np.random.default_rng(0).standard_normal((30, 3))
    np.testing.assert_allclose(
        node_peers.grasp(logits, PATH, np.array([0])), gnnsafe(energy(logits), PATH, steps=8, keep=0)
    )


def test_the_gkde_prior_by_hops():
    prior = node_peers.gkde_prior(PATH, TrainingLabels(np.array([0]), np.array([0]), 1))
    assert prior[:3, 0] - 1 == pytest.approx([0.39894, 0.24197, 0.05399], abs=1e-5)


@pytest.mark.parametrize("name", ["peer:cagcn", "peer:gkde", "peer:class_means"])
@pytest.mark.slow
def test_peers_beat_chance_on_a_users_own_dataset(name, tmp_path):
    data = planted(columns=40, apart=0.5)
    data.nodes.assign(label=data.truth).to_csv(tmp_path / "nodes.csv", index=False)
    data.edges.to_csv(tmp_path / "edges.csv", index=False)
    task = draws.draw(str(tmp_path), "half", 0)
    for _, _, score in node_peers.PEERS[name](draws.encoded(task.graph), task.training, np.random.default_rng(0)):
        assert roc_auc_score(task.truth[task.test] < 0, score[task.test]) > 0.7


def test_the_synthetic_graph_has_the_degree_and_homophily_asked_for():
    data = supergat_grid.random_partition(0.7, 10, np.random.default_rng(0))
    assert data.adjacency.nnz / 5000 == pytest.approx(10, abs=0.3)
    assert supergat_paper.homophily(data) == pytest.approx(0.7, abs=0.02)
    assert sparse.issparse(data.adjacency)


def test_label_agreement_of_even_attention():
    divergences = supergat_studies.divergence(np.full((4, 1), 0.5), np.array([0, 0, 1, 1]), np.array([1, 0, 1, 1]))
    assert divergences == pytest.approx([11.971, 0], abs=1e-3)


def test_the_oodgat_split_of_cora(real_data):
    truth, training, validation, test = oodgat_protocol.split("cora", np.random.default_rng(0))
    assert [np.bincount(truth[rows] < 0).tolist() for rows in (training.rows, validation, test)] == [
        [80],
        [40, 40],
        [1000, 1000],
    ]
    assert len({*training.rows, *validation, *test}) == 2160
