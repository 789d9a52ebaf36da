"""The Triton kernels against plain torch: on a GPU if there is one, and otherwise in Triton's interpreter."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric import nn as pyg

import graphken as gk
from graphken.features.nodes.walks import Stored, Walk
from graphken.kernels.edge_scores import SCORES, Operands, score_named
from graphken.nn.ops.attention import attend
from graphken.nn.ops.edges import Edges, prepared
from graphken.nn.ops.pairs import pair_products
from graphken.nn.ops.sparse import SparseMatrix
from graphken.runtime import devices
from tests.samples import assert_same_gradients

pytest.importorskip("triton")
from graphken.kernels.gpu import segments

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
SOURCES, TARGETS = 9, 7


@pytest.fixture(autouse=True)
def on_triton(monkeypatch):
    monkeypatch.setattr(segments, "LONGEST", 6)  # so that small graphs have hubs
    if DEVICE == "cpu":
        monkeypatch.setattr(devices, "has_cpu_kernel", lambda _: False)
        monkeypatch.setattr(devices, "has_triton_kernel", lambda tensor: tensor.dtype != torch.float64)
    with torch.device(DEVICE):
        yield


def pairs(count=50):
    """With a hub on each side, repeats, and nodes without edges."""
    ends = torch.stack([torch.randint(SOURCES - 1, (count,)), torch.randint(TARGETS - 1, (count,))])
    ends[0, : count // 3], ends[1, count // 2 :] = 2, 3
    return ends


def operands(score, heads, width, edges=50):
    shapes = [shape for count in (SOURCES, TARGETS, edges) for shape in ((count, heads, width), (count, heads))]
    sized = dict(zip(Operands._fields, [*shapes, (1, heads, width)], strict=True))
    return {name: torch.randn(sized[name], requires_grad=True) for name in score_named(score).reads}


def run(score, parts, edges, dropout=0.0):
    layer = SimpleNamespace(concat=True, bias=None, dropout=dropout, training=True, negative_slope=0.2)
    return attend(layer, score, Operands(**parts), edges, scale=0.5)[0]


def assert_matches_plain_torch(score, parts, edges, tolerance=1e-4):
    doubles = {name: part.detach().double().requires_grad_() for name, part in parts.items()}
    outputs = [[run(score, given, edges)] for given in (parts, doubles)]
    assert_same_gradients(*outputs, list(parts.values()), list(doubles.values()), tolerance)


@pytest.mark.parametrize("score", [score.name for score in SCORES])
@pytest.mark.parametrize(("heads", "width"), [(3, 5), (2, 160)])
def test_triton_attention_matches_plain_torch(score, heads, width):
    parts = {
        name: (part * (5 / width) ** 0.5).detach().requires_grad_()
        for name, part in operands(score, heads, width).items()
    }
    assert_matches_plain_torch(score, parts, prepared(pairs(), TARGETS, SOURCES, 0, with_ids=True))


def test_triton_takes_weights_far_logits_and_no_edges():
    weighted = sparse.random_array((SOURCES, SOURCES), density=0.8, rng=0, dtype=np.float32).tocsr()
    parts = {
        "source_rows": torch.randn(SOURCES, 2, 4),
        "source_terms": 200 * torch.randn(SOURCES, 2),
        "target_terms": torch.randn(SOURCES, 2),
    }
    assert_matches_plain_torch(
        "gat", {name: part.requires_grad_() for name, part in parts.items()}, Edges.with_loops(weighted)
    )
    assert not run("dot", operands("dot", 1, 1), prepared(pairs(0), TARGETS, SOURCES, 0)).any()
    with pytest.raises(ValueError, match="source_rows has shape"):
        run("dot", operands("dot", 1, 1), prepared(pairs(), TARGETS, SOURCES + 1, 0))


def test_triton_dropout_repeats_with_its_seed_and_the_backward_pass_finds_the_same_mask():
    edges, parts = prepared(pairs(), TARGETS, SOURCES, 0), operands("mixed", 8, 2)

    def dropped(given, seed=1):
        torch.manual_seed(seed)
        return run("mixed", given, edges, 0.4)

    assert torch.equal(dropped(parts), dropped(parts))
    assert not torch.equal(dropped(parts), dropped(parts, 2))
    weights, steps = torch.randn(TARGETS, 16), {name: 1e-3 * torch.randn_like(part) for name, part in parts.items()}
    gradients = torch.autograd.grad((dropped(parts) * weights).sum(), list(parts.values()))
    ahead, behind = (
        (dropped({name: parts[name] + sign * steps[name] for name in parts}) * weights).sum() for sign in (1, -1)
    )
    expected = sum((gradient * step).sum() for gradient, step in zip(gradients, steps.values(), strict=True))
    assert ((ahead - behind) / 2).item() == pytest.approx(expected.item(), rel=0.03, abs=1e-4)


def test_triton_sums_bfloat16_in_float32():
    count, edges = 600, torch.stack([torch.arange(600), torch.zeros(600, dtype=torch.long)])
    parts = {"source_rows": torch.ones(count, 1, 2).bfloat16(), "source_terms": torch.zeros(count, 1).bfloat16()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(segments, "LONGEST", 1024)
        out = run("gat", parts, prepared(edges, 1, count, 0))
    assert (out.dtype, out.tolist()) == (torch.bfloat16, [[1, 1]])


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv", "SuperGATConv"])
@pytest.mark.parametrize("autocast", [False, True])
def test_triton_layers_match_pyg(name, autocast):
    theirs, ours = (getattr(library, name)(6, 4, heads=2, bias=False).eval() for library in (pyg, gk.nn))
    ours.load_state_dict(theirs.state_dict())
    x, edge_index = torch.randn(SOURCES, 6, requires_grad=True), pairs()
    with torch.autocast(DEVICE, torch.bfloat16, enabled=autocast):
        out = ours(x, edge_index).mul_(2)
    assert_same_gradients(
        [out],
        [2 * theirs(x, edge_index)],
        [x, *ours.parameters()],
        [x, *theirs.parameters()],
        0.05 if autocast else 1e-4,
    )


@pytest.mark.parametrize("width", [3, 130])
def test_triton_products_match_dense_ones(width):
    matrix = sparse.random_array((8, 12), density=0.7, rng=0, dtype=np.float32)
    dense = torch.randn(12, width, requires_grad=True)
    firsts, seconds = np.random.default_rng(0).integers(5, size=(2, 40))
    ours = SparseMatrix.of(matrix) @ dense, pair_products(dense, firsts, seconds)
    assert_same_gradients(
        ours, [torch.tensor(matrix.toarray()) @ dense, (dense[firsts] * dense[seconds]).sum(1)], [dense], [dense]
    )


def test_triton_drops_the_stated_share_of_entries_in_both_directions():
    matrix = SparseMatrix.of(sparse.csr_array(np.ones((12, 40), np.float32))).dropped(0.25, 7)
    identity = torch.eye(40, requires_grad=True)
    kept = matrix @ identity
    assert (kept == 0).float().mean().item() == pytest.approx(0.25, abs=0.06)
    torch.testing.assert_close(torch.autograd.grad(kept.square().sum() / 2, identity)[0], kept.T @ kept)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_triton_takes_the_defaults_step(dtype, monkeypatch):
    walk = Walk(sparse.random_array((12, 12), density=0.6, rng=0, dtype=np.float32).tocsr(), True, 0)
    rows = Stored(np.random.default_rng(0).standard_normal((12, 5)).astype(dtype))
    expected = walk.step(rows).array
    monkeypatch.setattr(devices, "name", lambda: f"{DEVICE}:0")
    assert walk.step(rows).array == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
def test_triton_kernels_compile_for_ampere_and_hopper(tmp_path):
    """The interpreter accepts much that the compiler does not. It must be off, so this runs in a process of its own."""
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    done = subprocess.run(
        [sys.executable, "-m", "tests.kernels.ahead_of_time"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert set(done.stdout.split()) == {
        f"{name}:{chip}" for name in ("sweep", "join_hubs", "_multiply", "_pair_products") for chip in (80, 90)
    }
