import numpy as np
import pytest
import torch
from scipy import sparse

from graphken.kernels import propagate
from graphken.nn.ops.dropout import dropout
from graphken.nn.ops.sparse import SparseMatrix
from tests.samples import assert_same_gradients

MATRIX = sparse.random_array((90, 70), density=0.1, rng=0, dtype=np.float32).tocsr()


@pytest.mark.parametrize("width", [1, 7, 100, 300])
def test_product_and_gradient_match_dense(width):
    dense = torch.randn(70, width, requires_grad=True)
    assert_same_gradients([SparseMatrix.of(MATRIX) @ dense], [torch.tensor(MATRIX.toarray()) @ dense], [dense], [dense])


def test_sparse_dropout_has_one_mask_forward_and_backward():
    torch.manual_seed(0)
    dropped, dense = dropout(SparseMatrix.of(MATRIX), 0.5, training=True), torch.randn(70, 7, requires_grad=True)
    seen = dropped @ torch.eye(70)
    assert seen.count_nonzero() / MATRIX.nnz == pytest.approx(0.5, abs=0.06)
    torch.testing.assert_close(seen, 2 * torch.tensor(MATRIX.toarray()) * (seen > 0))
    assert_same_gradients([dropped @ dense], [seen @ dense], [dense], [dense])


@pytest.mark.parametrize("shape", [(1, 3), (5, 7), (301, 67)])
def test_dense_dropout(shape):
    torch.manual_seed(0)
    x = torch.ones(shape, requires_grad=True)
    out = dropout(x, 0.75, training=True)
    assert set(out.flatten().tolist()) <= {0, 4}
    assert out.mean().item() == pytest.approx(1, abs=6 / x.numel() ** 0.5)
    assert torch.equal(torch.autograd.grad(out.sum(), x)[0], out)
    assert dropout(x, 0.75, training=False) is x


def test_large_propagation_takes_the_kernel_and_agrees_with_scipy():
    dense = np.random.default_rng(0).standard_normal((70, 4000), np.float32)
    step = propagate.multiplier(MATRIX, 10**9)
    assert step != MATRIX.__matmul__
    np.testing.assert_allclose(step(dense), MATRIX @ dense, atol=1e-5)
