"""The Triton kernels against PyG, eager and compiled, on generated power-law graphs. Without a GPU it runs nothing."""

import time
from functools import lru_cache, partial

import numpy as np
import torch
from torch_geometric import nn as pyg

import graphken as gk
from benchmarks.data import datasets
from benchmarks.harness.jobs import Job
from benchmarks.peers.pyg_oodgat import PygOODGATConv, with_loops
from graphken.methods.nodes.oodgat import OODGAT
from graphken.nn.ops.edges import Edges

SIZES = {"0.5M": (25_000, 500_000), "2M": (100_000, 2_000_000), "20M": (1_000_000, 20_000_000)}
PRODUCTS = {"nodes": 2_400_000, "edges": 124_000_000, "features": 100, "classes": 47}  # the size of ogbn-products
INPUTS = 128
HEADS = 4
WIDTH = 32
LAYERS = {
    "oodgat": (partial(gk.nn.OODGATConv, dropout=0.0), partial(PygOODGATConv, dropout=0.0)),
    "gat": (gk.nn.GATConv, partial(pyg.GATConv, add_self_loops=False)),
    "gatv2": (gk.nn.GATv2Conv, partial(pyg.GATv2Conv, add_self_loops=False)),
    # In training mode SuperGAT also draws pairs of nodes, on the CPU in both libraries, so it runs in evaluation mode.
    "supergat": (gk.nn.SuperGATConv, partial(pyg.SuperGATConv, add_self_loops=False)),
}


@lru_cache(maxsize=1)
def edges_of(nodes, edges, device):
    """With self-loops, which neither side then has to add on every call."""
    return with_loops(torch.tensor(np.array(datasets.power_law(nodes, edges).nonzero())).long(), nodes).to(device)


def timed(step, device, repeats=10):
    """The median milliseconds after warming up, and the peak MiB above what was held before."""
    on_gpu = device == "cuda"
    synchronize = torch.get_device_module(device).synchronize
    times = []
    try:
        for _ in range(3):
            step()
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
        held = torch.cuda.memory_allocated() if on_gpu else np.nan
        for _ in range(repeats):
            synchronize()
            start = time.perf_counter()
            step()
            synchronize()
            times.append(time.perf_counter() - start)
    except torch.OutOfMemoryError:
        return np.nan, np.nan
    peak = torch.cuda.max_memory_allocated() if on_gpu else np.nan
    return 1000 * np.median(times), (peak - held) / 2**20


def layer_row(name, nodes, edges, device="cuda", compiled=True):
    edge_index = edges_of(nodes, edges, device)
    x = torch.randn(nodes, INPUTS, device=device, requires_grad=True)
    ours, theirs = (make(INPUTS, WIDTH, HEADS).to(device).train(name != "supergat") for make in LAYERS[name])

    def step(layer, autocast=False):
        with torch.autocast(device, torch.bfloat16, enabled=autocast):
            out = layer(x, edge_index)
        out.float().square().sum().backward()
        x.grad = None

    torch.compiler.reset()
    sides = {"Ours": partial(step, ours), "Ours, bfloat16": partial(step, ours, True), "PyG": partial(step, theirs)}
    if compiled:
        sides["PyG compiled"] = partial(step, torch.compile(theirs))
    timings = {side: timed(run, device) for side, run in sides.items()}
    row = {f"{side}, ms": taken for side, (taken, _) in timings.items()}
    row |= {f"{side} / ours": timings[side][0] / timings["Ours"][0] for side in timings if side.startswith("PyG")}
    return row | {"Ours, MiB": timings["Ours"][1], "PyG, MiB": timings["PyG"][1]}


def full_batch(nodes, edges, features, classes, device="cuda"):
    """A training step of the two-layer OODGAT, with its regularisers."""
    method = OODGAT()
    graph = Edges.with_loops(datasets.power_law(nodes, edges))
    network = method.network(features, classes).to(device)
    x = torch.randn(nodes, features, device=device)
    labels = gk.TrainingLabels(np.arange(nodes // 12), np.arange(nodes // 12) % classes, classes)
    optimiser = torch.optim.Adam(network.parameters())

    def step():
        optimiser.zero_grad()
        method.loss(network(x, graph), labels, 0).backward()
        optimiser.step()

    return dict(zip(("Ours, ms", "Ours, MiB"), timed(step, device, 3), strict=True))


def jobs(options):
    if not torch.cuda.is_available():
        print("gpu_speed needs a CUDA GPU, and there is none.")
        return
    card = torch.cuda.get_device_name()
    for size in options.datasets or SIZES:
        for name in options.methods or LAYERS:
            yield Job({"card": card, "edges": size, "layer": name}, partial(layer_row, name, *SIZES[size]))
    if not options.datasets:
        yield Job({"card": card, "edges": "124M", "layer": "two-layer OODGAT"}, partial(full_batch, **PRODUCTS))


def tables(frame):
    return {"gpu": frame.set_index(["card", "edges", "layer"])}
