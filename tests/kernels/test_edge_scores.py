"""Every registered score gives the same output and gradients in Numba, in Triton and in plain torch."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from graphken.kernels.attention import operand_shapes
from graphken.kernels.edge_scores import SCORES, Operands, Options
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import prepared
from graphken.nn.ops.plain_attention import attend_plainly
from tests.samples import assert_same_gradients

SOURCES = 9
TARGETS = 7
EDGES = 40
HEADS = 3
WIDTH = 5
LAYER = SimpleNamespace(concat=True, bias=None, dropout=0.0, training=False, negative_slope=0.2)
OPTIONS = Options(slope=np.float32(0.2), scale=np.float32(0.5), dropout=np.float32(0), seed=0)

TRAINING_STEP = """
import sys
import torch
from graphken.nn import OODGATConv

OODGATConv(2, 1, heads=1)(torch.ones(2, 2), torch.tensor([[0], [1]])).sum().backward()
assert "triton" not in sys.modules
"""


def random_case(score):
    edge_index = torch.stack([torch.randint(SOURCES, (EDGES,)), torch.randint(TARGETS, (EDGES,))])
    edges = prepared(edge_index, TARGETS, SOURCES, loops=0, with_ids=True)
    shapes = operand_shapes(edges.by_target, (HEADS, WIDTH), HEADS)
    return edges, {name: torch.randn(getattr(shapes, name), requires_grad=True) for name in score.reads}


def on_numba(score, parts, edges):
    out, _ = attend(LAYER, score.name, Operands(**parts), edges, scale=OPTIONS.scale)
    return out.unflatten(1, (HEADS, WIDTH))


def on_triton(score, parts, edges):
    pytest.importorskip("triton")
    from graphken.nn.ops import on_gpu

    device = "cuda" if torch.cuda.is_available() else "cpu"
    operands = Operands(**{name: part.to(device) for name, part in parts.items()})
    return on_gpu.attend(score, operands, edges, OPTIONS).cpu()


@pytest.mark.parametrize("kernel", [on_numba, on_triton])
@pytest.mark.parametrize("score", SCORES, ids=lambda score: score.name)
def test_each_kernel_agrees_with_the_torch_reference(score, kernel):
    edges, parts = random_case(score)
    doubles = {name: part.detach().double().requires_grad_() for name, part in parts.items()}
    expected, _ = attend_plainly(score, Operands(**doubles), edges, OPTIONS)
    assert_same_gradients([kernel(score, parts, edges)], [expected], list(parts.values()), list(doubles.values()))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_an_unknown_score_is_refused(dtype):
    edges, parts = random_case(SCORES[0])
    operands = Operands(**{name: part.to(dtype) for name, part in parts.items()})
    with pytest.raises(ValueError, match=r"must be one of .*gatv2.*, not 'gat3'"):
        attend(LAYER, "gat3", operands, edges)


def test_a_second_process_compiles_nothing_and_neither_imports_triton():
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", TRAINING_STEP], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    loaded = [line for line in done.stdout.splitlines() if "data loaded" in line]
    for kernel in ("_forward", "_backward_targets", "_backward_sources"):
        assert any(f"attention.{kernel}" in line for line in loaded)
    assert "data saved" not in done.stdout
