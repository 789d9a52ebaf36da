"""From files to answer, as a whole process: the default against OODGAT on PyG, and at growing sizes."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import datasets, draws, layer_speed, results
from benchmarks.results import Job

PYTHON = (
    "import graphken as gk; gk.NodeClassifier({!r}).fit_predict(gk.read_graph('nodes.csv', 'edges.csv', features={!r}))"
)
SIZES = (10_000, 100_000)


def write_inputs(folder, dataset, labels):
    pd.DataFrame({"label": pd.Series(labels, dtype="Int64").mask(labels < 0)}).to_csv(
        folder / "nodes.csv", index_label="id"
    )
    sources, targets = sparse.triu(dataset.adjacency).nonzero()
    pd.DataFrame({"source": sources, "target": targets}).to_csv(folder / "edges.csv", index=False)
    if sparse.issparse(dataset.features):
        sparse.save_npz(folder / "features.npz", dataset.features)
        return "features.npz"
    np.save(folder / "features.npy", dataset.features)
    return "features.npy"


def timed(arguments, folder):
    """Seconds and peak MiB of a process. The first in a folder finds no compiled kernels."""
    # A child starts with its parent's peak memory on record, so a small process stands between.
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(resource.getrusage(-1)[2])"
    )
    start, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(folder / "compiled")}
    command = [sys.executable, "-S", "-c", between, sys.executable, *arguments]
    printed = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - start, int(printed.split()[-1]) / 1024


def time_both(dataset, labels, method):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        features = write_inputs(folder, dataset, labels)
        command = [
            "-m",
            "graphken",
            "nodes",
            "nodes.csv",
            "edges.csv",
            "--features",
            features,
            "--method",
            method,
            "-o",
            "out",
        ]
        (first, _), (again, mib) = timed(command, folder), timed(command, folder)
        python, _ = timed(["-c", PYTHON.format(method, features)], folder)
    return {"Command, first run, s": first, "Command, s": again, "Python, s": python, "Peak MiB": mib}


def on_real(dataset, method):
    row = time_both(datasets.load(dataset), draws.draw(dataset, "paper", 0).labels, method)
    if method != "auto" or dataset not in draws.PAPER_GRAPHS:
        return row
    # The peer's time is its measured step times the epochs that the paper's protocol runs; nothing else is counted.
    runs = results.as_frame(results.RESULTS / "oodgat_paper.jsonl").query("dataset == @dataset")
    peer = layer_speed.step_seconds(dataset)["pyg"] * (runs["epochs"] + 210).clip(upper=1000).mean()
    return row | {"OODGAT on PyG, s": peer, "Ratio": peer / row["Command, s"]}


def generated(nodes):
    """Ten edges a node, 100 features, and 30 labels in each of 10 of 15 classes."""
    rng = np.random.default_rng(0)
    classes, sources = np.arange(nodes) % 15, rng.integers(nodes, size=10 * nodes)
    alike = rng.integers(nodes // 15, size=len(sources)) * 15 + classes[sources]
    targets = np.where(rng.random(len(sources)) < 0.7, alike, rng.integers(nodes, size=len(sources)))
    features = rng.standard_normal((nodes, 100), np.float32) + 0.2 * rng.standard_normal((15, 100), np.float32)[classes]
    labels = np.where((np.arange(nodes) < 450) & (classes < 10), classes, -1)
    return datasets.Dataset(datasets.symmetric(sources, targets, nodes), features, classes), labels


def on_generated(nodes):
    return time_both(*generated(nodes), "auto")


def other_commands(name):
    """On Cora and on a generated graph of 100,000 nodes."""
    with tempfile.TemporaryDirectory() as place:
        folder, (command, _, size) = Path(place), name.partition(", ")
        dataset, labels = (
            generated(100_000)
            if size == "100,000 nodes"
            else (datasets.load("cora"), draws.draw("cora", "paper", 0).labels)
        )
        features = write_inputs(folder, dataset, labels)
        files, graph = (
            ["nodes.csv", "edges.csv", "--features", features],
            f"gk.read_graph('nodes.csv', 'edges.csv', features={features!r})",
        )
        arguments, python = {
            "demo": ([], "from graphken.demo import digits; gk.NodeClassifier().fit(gk.read_graph(*digits()[:2]))"),
            "evaluate": ([*files, "--hide", "0"], f"gk.evaluate(gk.NodeClassifier(), {graph}, hide=[0])"),
            "predict": (["first", *files], f"gk.load('first/model.safetensors').predict({graph})"),
        }[command]
        if command == "predict":
            timed(["-m", "graphken", "nodes", *files, "-o", "first"], folder)
        (first, _), (again, mib) = (
            timed(["-m", "graphken", command, *arguments, "-o", "out"], folder) for _ in range(2)
        )
        python = timed(["-c", f"import graphken as gk; {python}"], folder)[0]
    return {"Command, first run, s": first, "Command, s": again, "Python, s": python, "Peak MiB": mib}


def jobs(options):
    for method in options.methods or ["auto", "oodgat", "supergat", "scr", "gcn"]:
        for dataset in options.datasets or (draws.PAPER_GRAPHS if method == "auto" else ["cora"]):
            yield Job({"method": method, "dataset": dataset}, partial(on_real, dataset, method))
    for nodes in () if options.datasets else SIZES:
        yield Job({"method": "auto", "dataset": f"{nodes:,} nodes"}, partial(on_generated, nodes))
    for name in (
        ()
        if options.datasets
        else (
            "demo",
            *(f"{command}, {size}" for command in ("evaluate", "predict") for size in ("cora", "100,000 nodes")),
        )
    ):
        yield Job({"method": "auto", "dataset": name}, partial(other_commands, name))


def tables(frame):
    return {"command": frame.set_index(["method", "dataset"])}
