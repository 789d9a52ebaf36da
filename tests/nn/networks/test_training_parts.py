"""Our stand-ins for parts of torch give what torch's own do."""

import copy

import pytest
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from graphken.nn.networks.adam import Adam
from graphken.nn.ops.elu import elu_
from graphken.nn.ops.linear import MANY_ROWS, Linear
from graphken.nn.ops.projection import project
from graphken.nn.ops.sparse import SparseMatrix
from graphken.runtime import threads
from tests.samples import assert_same_gradients


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("bias", [True, False])
def test_linear_and_elu(count, bias):
    layer, x = Linear(7, 5, bias), torch.randn(MANY_ROWS, 7, requires_grad=True)
    expected, inputs = functional.elu(functional.linear(x, layer.weight, layer.bias)), [x, *layer.parameters()]
    with threads.limited(count):
        assert_same_gradients([elu_(layer(x))], [expected], inputs, inputs)


def test_sparse_features_give_the_attention_terms_of_dense_ones():
    matrix = sparse.random_array((30, 9), density=0.3, dtype="float32", rng=0)
    inputs = [torch.randn(shape, requires_grad=True) for shape in ((9, 6), (2, 3), (2, 3))]
    ours, dense = (
        project(x, inputs[0], None, 2, *inputs[1:]) for x in (SparseMatrix.of(matrix), torch.tensor(matrix.toarray()))
    )
    assert_same_gradients(ours, dense, inputs, inputs)


def test_adam_also_where_a_parameter_has_no_gradient():
    ours = nn.ModuleList([nn.Linear(3, 1), nn.Linear(3, 1)])
    theirs = copy.deepcopy(ours)
    our_optimiser = Adam(ours, weight_decay=0.1)
    optimiser = torch.optim.Adam(theirs.parameters(), 0.05, weight_decay=0.1)
    for step, x in enumerate(torch.randn(6, 4, 3)):
        optimiser.zero_grad()
        for layers in (ours, theirs):
            sum(layer(x).square().sum() for layer in layers[: 1 + step % 2]).backward()
        our_optimiser.step(0.05)
        optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
