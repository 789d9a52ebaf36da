"""Small graphs on the paths of large ones, by way of a tiny budget and lowered thresholds."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import graphken as gk
from graphken.core import adjacency, size_plan
from graphken.estimators.evaluation import measures
from graphken.features.nodes import walks
from graphken.io.one_graph import edge_table
from graphken.io.tables import table as tables
from graphken.kernels.halves import narrowed, widened
from graphken.methods.nodes.scr import consistency
from graphken.nn.networks import training
from graphken.runtime import checkpoints, sweeps, threads, workspace
from tests.samples import planted

OPTIONS = {"auto": {}, "scr": {"epochs": 30, "width": 16, "learning_rate": 0.02}}


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample = planted((5000,) * 4, labels=40, columns=40, apart=0.4, degree=4)
    sample.nodes.to_parquet("nodes.parquet", row_group_size=7000)
    sample.edges.to_parquet("edges.parquet", row_group_size=7000)
    return sample


@pytest.fixture
def as_if_large(monkeypatch):
    lowered = [
        (size_plan, "LARGE_FROM", 0),
        (sweeps, "WHOLE_CELLS", 0),
        (sweeps, "SAMPLE_CELLS", 0),
        (tables, "LARGE_PARQUET", 0),
    ]
    for module, name, value in [*lowered, (adjacency, "EDGES_AT_ONCE", 5000), (edge_table, "ROWS_AT_ONCE", 1000)]:
        monkeypatch.setattr(module, name, value)


def answer(method="auto", memory=None):
    graph = gk.read_graph("nodes.parquet", "edges.parquet", memory=memory, work="work")
    return gk.NodeClassifier(method, method_options=OPTIONS[method], memory=memory, work="work").fit_predict(graph)


@given(st.integers(0, 999), st.booleans(), st.booleans())
def test_sorted_edges_are_scipys(seed, directed, weighted):
    rng = np.random.default_rng(seed)
    nodes, count = rng.integers(1, 60), rng.integers(0, 400)
    (sources, targets), weights = rng.integers(nodes, size=(2, count)), rng.integers(3, size=count).astype(float)
    expected = sparse.csr_array((weights if weighted else np.ones(count), (targets, sources)), (nodes, nodes)).toarray()
    expected = (expected if weighted else expected > 0) * (1 - np.eye(nodes))
    with pytest.MonkeyPatch.context() as patch, workspace.opened("2K", None):
        patch.setattr(adjacency, "EDGES_AT_ONCE", 37)
        patch.setattr(adjacency, "ENTRIES_PER_MARK", 20)
        found = adjacency.adjacency_of(
            [adjacency.EdgeList(sources, targets, weights if weighted else None)], nodes, directed
        )
    assert np.array_equal(found.toarray(), expected if directed else np.maximum(expected, expected.T))
    assert found.nnz == np.count_nonzero(found.toarray())


def test_half_precision_is_numpys():
    values = np.random.default_rng(0).standard_normal((50, 7)).astype(np.float32) * np.logspace(
        -7, 3, 7, dtype=np.float32
    )
    assert np.array_equal(narrowed(values), values.astype(np.float16))
    assert np.array_equal(widened(narrowed(values)), values.astype(np.float16))


@pytest.mark.parametrize("method", OPTIONS)
@pytest.mark.slow
def test_the_budget_changes_nothing_and_half_precision_little(method, sample, request):
    exact = answer(method)
    request.getfixturevalue("as_if_large")
    in_memory, on_disk = answer(method), answer(method, "200K")
    pd.testing.assert_frame_equal(on_disk.table, in_memory.table, check_exact=True)
    for name in ("auroc", "accuracy"):
        assert measures(on_disk, sample.truth)[name] == pytest.approx(measures(exact, sample.truth)[name], abs=0.03)
    assert Path("work/graphken-work").is_dir()
    assert not list(Path("work").glob("*/kept-*"))


def test_a_large_parquet_file_is_checked_like_a_small_one(sample, as_if_large):
    numbered = pd.DataFrame({"id": np.arange(20_000) * 2})
    edges = pd.DataFrame({"source": np.arange(30_000) % 20_000 * 2, "target": 4, "amount": 1.5})
    edges.loc[[25_000, 29_000], "target"] = 7, -3
    edges.to_parquet("edges.parquet")
    with pytest.raises(gk.InputError, match=r"row 25001: the node '7' is not in the node table \(2 such"):
        gk.read_graph(numbered, "edges.parquet")
    dropped = gk.read_graph(numbered, "edges.parquet", missing_nodes="drop", weight="amount", memory="10K").edges
    assert np.array_equal(dropped.sources, np.delete(np.arange(30_000) % 20_000, [25_000, 29_000]))
    assert len(dropped.weights) == 29_998
    assert gk.read_graph(numbered, "edges.parquet", missing_nodes="add").nodes.ids[-2:].tolist() == [7, -3]


def test_a_disk_that_is_too_small_is_refused_before_the_work(sample, monkeypatch):
    graph = sample.graph()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(0, 0, 10**6))
    monkeypatch.setattr(adjacency, "_sorted", None)
    with pytest.raises(gk.InputError, match=r"of disk in .* --work"):
        gk.NodeClassifier(memory="1M").fit(graph)
    with pytest.raises(gk.InputError, match="--memory must be a size"):
        gk.NodeClassifier(memory="8").fit(graph)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.slow
def test_a_stopped_run_goes_on_from_its_checkpoints(count, sample, as_if_large, monkeypatch):
    with threads.limited(count):
        expected, epochs, losses = answer("scr", "200K").table, [], consistency.Training._losses

    turns = itertools.count(1)

    def counted(self, epoch):
        epochs.append(epoch)
        if next(turns) == 55:
            raise KeyboardInterrupt
        return losses(self, epoch)

    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(consistency.Training, "_losses", counted)
    with threads.limited(count), pytest.raises(KeyboardInterrupt):
        answer("scr", "200K")
    monkeypatch.setattr(adjacency, "_sorted", lambda *_: pytest.fail("the edges were sorted again"))
    monkeypatch.setattr(walks.Walk, "step", None)
    with threads.limited(count):
        pd.testing.assert_frame_equal(answer("scr", "200K").table, expected, check_exact=True)
    assert len(epochs) <= 5 * 30 + 10 * (count + 1)  # A stopped fold loses at most ten epochs.
    assert count > 1 or epochs[54:57] == [24, 20, 21]


def test_a_damaged_checkpoint_is_not_trusted():
    with workspace.opened("2K", None):
        workspace.require(10**6)
        array, checkpoint = workspace.empty((1000,), np.int32), checkpoints.Checkpoint("anything")
        workspace.write(array, 0, np.arange(1000))
        checkpoint.save({"rows": array})
        assert checkpoint.load()["rows"][-1] == 999
        workspace.write(array, 5, np.zeros(1))
        assert checkpoint.load() is None


def test_a_checkpoint_keeps_a_matrix_that_was_in_memory(monkeypatch):
    monkeypatch.setattr(checkpoints, "OWN_FILE", 0)
    with workspace.opened("2K", None):
        workspace.require(10**6)
        matrix, checkpoint = np.arange(12.0).reshape(3, 4), checkpoints.Checkpoint("anything")
        checkpoint.save({"rows": matrix, "turned": {"rows": matrix.T}})
        assert np.array_equal(checkpoint.load()["turned"]["rows"], matrix.T)


def test_with_very_many_labels_one_fold_calibrates():
    sample = planted((1500,) * 4, labels=500)
    result = gk.NodeClassifier(size_plan=replace(size_plan.SMALL, labels_for_one_fold=0)).fit_predict(sample.graph())
    assert (len(result.summary["chosen"]), result.summary["calibration_items"]) == (1, 300)
    assert 0.02 < measures(result, sample.truth)["false_flags"] < 0.08


WORKER = """
import os, signal, sys
from graphken.cli import main
from graphken.nn.networks import training
from graphken.methods.nodes.scr import consistency

training.CHECKPOINT_SECONDS, losses = 0, consistency.Training._losses

def logged(self, epoch):
    attempt = os.environ["TORCHELASTIC_RESTART_COUNT"]
    if os.environ["RANK"] == "1":
        print(attempt, epoch, file=open("epochs.log", "a"))
        if (attempt, epoch) == ("0", 25):
            os.kill(os.getpid(), signal.SIGKILL)
    return losses(self, epoch)

consistency.Training._losses = logged
main()
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX")
@pytest.mark.parametrize("method", OPTIONS)
@pytest.mark.slow
def test_two_processes_give_the_answer_of_one_even_if_one_is_killed(method, sample):
    expected = answer(method).table
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    Path("worker.py").write_text(WORKER)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--max-restarts=1"]
    options = [f"--set={key}={value}" for key, value in OPTIONS[method].items()] + ["--method", method, "--memory=200K"]
    subprocess.run(
        [
            *torchrun,
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
            "worker.py",
            "nodes",
            "nodes.parquet",
            "edges.parquet",
            "-o",
            "out",
            *options,
        ],
        env=os.environ | {"GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]},
        check=True,
        timeout=240,
    )
    found = pd.read_csv("out/predictions.csv")
    if method == "auto":
        assert found["score"].to_numpy() == pytest.approx(expected["score"].to_numpy(), abs=0.01)
    else:
        assert Path("epochs.log").read_text().splitlines()[25:27] == ["0 25", "1 20"]
    assert (found["closest"] == expected["closest"])[sample.truth != "c3"].mean() > 0.97
    assert np.corrcoef(found["score"], expected["score"])[0, 1] > 0.9
