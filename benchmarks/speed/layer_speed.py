"""Time and memory of the attention layers, and of OODGAT's training step, against PyG in the same run.

A layer has 128 inputs and 4 heads of 32, and runs forward and backward in training mode with attention dropout.
SuperGAT includes its edge loss. Each side runs in a process of its own, so that peak memory is its own.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import datasets, draws
from benchmarks.harness.jobs import Job

LAYERS = ["OODGAT", "GAT", "GATv2", "SuperGAT"]
GRAPHS = ["amazon_photo", "amazon_computers", "flickr", "power_law", "molecules"]
TITLES = {"graphken": "graphken", "pyg": "PyG", "compiled": "torch.compile", "dgl": "DGL"}


def molecule_batch(count=128, seed=0):
    """Graphs with the size and shape of drug molecules: about 25 atoms in a tree, and three ring closures."""
    rng = np.random.default_rng(seed)
    pairs = []
    start = 0
    for size in rng.integers(15, 36, count):
        atoms = np.arange(1, size)
        closing = rng.integers(5, size, 3)
        pairs += [
            start + np.array([atoms, (atoms - rng.integers(1, 4, size - 1)).clip(0)]),
            start + np.array([closing, closing - 5]),
        ]
        start += size
    return datasets.symmetric(*np.hstack(pairs), start)


def adjacency_of(name):
    if name == "power_law":
        return datasets.power_law(100_000, 2_000_000)
    return molecule_batch() if name == "molecules" else datasets.load(name).adjacency


def in_own_process(side, layer, path, fresh):
    python = os.environ["GRAPHKEN_DGL_PYTHON"] if side == "dgl" else sys.executable
    command = [python, "-m", "benchmarks.speed.layer_probe", side, layer, str(path), str(int(fresh))]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def measure_layer(layer, dataset):
    adjacency = adjacency_of(dataset)
    sides = ["graphken", "pyg"]
    if dataset != "molecules":
        sides.append("compiled")
        if layer != "SuperGAT" and "GRAPHKEN_DGL_PYTHON" in os.environ:
            sides.append("dgl")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.npz"
        np.savez(path, pairs=np.array(adjacency.nonzero(), np.int64), nodes=adjacency.shape[0])
        size = {"nodes": adjacency.shape[0], "edges": adjacency.nnz}
        return [{"side": side, **size, **in_own_process(side, layer, path, dataset == "molecules")} for side in sides]


def step_seconds(name):
    """One OODGAT training step under the paper's settings, on our kernels and on PyG."""
    import torch

    from benchmarks.data import oodgat_protocol
    from benchmarks.peers.pyg_oodgat import PygNetwork, with_loops
    from benchmarks.speed.layer_probe import seconds

    method = oodgat_protocol.SETTINGS[name].method()
    graph = oodgat_protocol.paper_graph(name)
    labels = oodgat_protocol.split(name, np.random.default_rng(0)).training
    prepared = method.prepare(graph)
    sizes = (graph.features.shape[1], labels.class_count)
    pairs = torch.tensor(np.array(graph.adjacency.nonzero())).long()
    sides = {
        "graphken": (method.network(*sizes), prepared.features, prepared.edges),
        "pyg": (PygNetwork(*sizes, method), torch.tensor(graph.features.toarray()), with_loops(pairs, len(graph))),
    }

    def step(network, optimiser, inputs):
        optimiser.zero_grad()
        method.loss(network(*inputs), labels, 0).backward()
        optimiser.step()

    return {
        side: seconds(partial(step, network, torch.optim.Adam(network.parameters(), 0.01, fused=True), inputs))
        for side, (network, *inputs) in sides.items()
    }


def measure_step(dataset):
    return [{"side": side, "ms": 1000 * time} for side, time in step_seconds(dataset).items()]


def jobs(options):
    for layer in options.methods or [*LAYERS, "step"]:
        for dataset in options.datasets or (draws.PAPER_GRAPHS if layer == "step" else GRAPHS):
            run = partial(measure_step, dataset) if layer == "step" else partial(measure_layer, layer, dataset)
            yield Job({"layer": layer, "dataset": dataset}, run)


def tables(frame):
    def by_side(column):
        return frame.pivot_table(column, ["layer", "dataset"], "side", sort=False)

    times = by_side("ms")
    table = pd.DataFrame({"graphken, ms": times["graphken"], "PyG, ms": times["pyg"]})
    for side in times.columns.drop("graphken"):
        table[f"x {TITLES[side]}"] = times[side] / times["graphken"]
    is_step = table.index.get_level_values("layer") == "step"
    made = {"training-step": table[is_step].droplevel("layer").dropna(axis=1)}
    if "mib" in frame:
        memory = by_side("mib")
        table["graphken, MiB"] = memory["graphken"]
        table["PyG, MiB"] = memory["pyg"]
        made["layers"] = table[~is_step]
    return made
