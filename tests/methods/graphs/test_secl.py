import math

import networkx as nx
import numpy as np
import pytest
import torch

import graphken as gk
from graphken.methods.graphs.secl.method import CANDIDATE, SECL, UNDECIDED, class_contrast_loss, tree_loss
from tests.samples import shapes


@pytest.mark.parametrize(("candidates", "expected"), [(1, 0.3133), (2, 0.5514)])
def test_candidates_are_negatives_and_undecided_graphs_are_nothing(candidates, expected):
    points = torch.tensor([[1.0, 0.0]] * 3 + [[0.0, 1.0]] * candidates)
    classes = torch.tensor([0, 0, UNDECIDED] + [CANDIDATE] * candidates)
    assert class_contrast_loss(points, classes, 1.0).item() == pytest.approx(expected, abs=5e-5)


def test_the_tree_loss_of_matching_views():
    assert tree_loss(torch.eye(3), torch.eye(3), 0.5).item() == pytest.approx(math.log(1 + 2 * math.exp(-2)))


@pytest.mark.parametrize("tree", ["coding", "random", "none"])
def test_a_graphs_outputs_do_not_depend_on_its_batch(tree):
    method = SECL(tree=tree)
    prepared = method.prepare(gk.read_graphs([*shapes(3).graphs, nx.Graph()]).packed)
    network = method.network(prepared.batches.width, 3)
    together = prepared.embedded(network, np.arange(13)).vectors
    alone = np.vstack([prepared.embedded(network, np.array([row])).vectors for row in range(13)])
    assert alone == pytest.approx(together, abs=1e-4)
