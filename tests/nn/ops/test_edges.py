import gc
import weakref

import pytest
import torch

from graphken.nn.ops.edges import prepared


def test_an_unchanged_edge_index_is_prepared_once():
    pairs = torch.tensor([[0, 1], [1, 2]])
    assert prepared(pairs, 3, 3, 3) is prepared(pairs, 3, 3, 3)
    assert prepared(pairs, 3, 3, 3) is not prepared(pairs, 4, 4, 4)


@pytest.mark.parametrize("view", [lambda pairs: pairs, torch.Tensor.numpy, lambda pairs: pairs.data])
def test_an_edit_in_place_is_noticed(view):
    pairs = torch.tensor([[0, 1], [1, 2]])
    assert prepared(pairs, 3, 3, 0).by_target.others.tolist() == [0, 1]
    view(pairs)[0, 0] = 2
    assert prepared(pairs, 3, 3, 0).by_target.others.tolist() == [2, 1]


def test_the_prepared_graph_dies_with_its_tensor():
    pairs = torch.tensor([[0, 1], [1, 2]])
    edges = weakref.ref(prepared(pairs, 3, 3, 3))
    assert edges() is not None
    del pairs
    gc.collect()
    assert edges() is None


def test_each_node_gets_exactly_one_self_loop():
    rows = prepared(torch.tensor([[0, 0, 1], [0, 0, 0]]), 2, 2, 2).by_target
    assert (rows.starts.tolist(), rows.others.tolist()) == ([0, 2, 3], [1, 0, 1])


@pytest.mark.parametrize("index", [-1, 3, 2**32])
def test_indices_are_checked(index):
    with pytest.raises(IndexError, match="there are 3 nodes"):
        prepared(torch.tensor([[0], [index]]), 3, 3, 3)
