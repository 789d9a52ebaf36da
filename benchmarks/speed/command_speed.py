"""From files to answer, as a whole process: the default against OODGAT on PyG, and at growing sizes."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.data import datasets, draws
from benchmarks.harness import results
from benchmarks.harness.jobs import Job
from benchmarks.harness.processes import both_ways
from benchmarks.speed import layer_speed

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


def time_both(dataset, labels):
    with tempfile.TemporaryDirectory() as name:
        features = write_inputs(Path(name), dataset, labels)
        python = f"gk.NodeClassifier().fit(gk.read_graph('nodes.csv', 'edges.csv', features={features!r}))"
        return both_ways(Path(name), ["nodes", "nodes.csv", "edges.csv", "--features", features], python)


def on_real(dataset):
    row = time_both(datasets.load(dataset), draws.draw(dataset, "paper", 0).labels)
    if dataset not in draws.PAPER_GRAPHS:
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
    return time_both(*generated(nodes))


def jobs(options):
    for dataset in options.datasets or draws.PAPER_GRAPHS:
        yield Job({"dataset": dataset}, partial(on_real, dataset))
    for nodes in () if options.datasets else SIZES:
        yield Job({"dataset": f"{nodes:,} nodes"}, partial(on_generated, nodes))


def tables(frame):
    return {"command": frame.set_index("dataset")}
