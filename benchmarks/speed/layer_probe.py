"""Measure one layer of one library on one graph, and print the result. It imports only the library it measures."""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch

INPUTS, HEADS, WIDTH, DROPOUT = 128, 4, 32, 0.6


def seconds(step, budget=1.0):
    """The median over at least three runs, after one that is not timed."""
    step()
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def mib(field):
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def build(side, name):
    """The layer, and what turns an edge list into its input. Peers get their self-loops outside the timed part."""
    if side == "dgl":
        from benchmarks.peers import dgl_layers

        return dgl_layers.build(name, INPUTS, WIDTH, HEADS, DROPOUT), dgl_layers.graph_of
    if side == "graphken":
        import graphken as gk

        return getattr(gk.nn, f"{name}Conv")(INPUTS, WIDTH, heads=HEADS, dropout=DROPOUT), lambda pairs, _: pairs
    from torch_geometric import nn as pyg

    from benchmarks.peers.pyg_oodgat import PygOODGATConv, with_loops

    if name == "OODGAT":
        layer = PygOODGATConv(INPUTS, WIDTH, HEADS, DROPOUT)
    else:
        extra = {"is_undirected": True} if name == "SuperGAT" else {}
        layer = getattr(pyg, f"{name}Conv")(INPUTS, WIDTH, HEADS, dropout=DROPOUT, add_self_loops=False, **extra)
        if name == "SuperGAT":
            layer.negative_sampling = torch.compiler.disable(layer.negative_sampling)
    return torch.compile(layer) if side == "compiled" else layer, with_loops


def stepper(layer, graph, nodes, fresh):
    x, upstream = torch.randn(nodes, INPUTS, requires_grad=True), torch.randn(nodes, HEADS * WIDTH)

    def step():
        x.grad = None
        layer.zero_grad()
        out = layer(x, graph.clone() if fresh else graph)
        if hasattr(layer, "get_attention_loss"):
            torch.autograd.backward([out, layer.get_attention_loss()], [upstream, None])
        else:
            out.backward(upstream)

    return step


def main(side, name, path, fresh):
    layer, graph_of = build(side, name)
    if side != "compiled":  # Code is loaded or compiled on a tiny graph, so that it does not count as memory.
        stepper(layer, graph_of(torch.randint(50, (2, 200)), 50), 50, False)()
    with np.load(path) as file:
        pairs, nodes = torch.from_numpy(file["pairs"]), int(file["nodes"])
    step = stepper(layer, graph_of(pairs, nodes), nodes, fresh == "1")
    Path("/proc/self/clear_refs").write_text("5")  # Linux: forget this process's peak so far.
    loaded = mib("VmRSS")
    print(json.dumps({"ms": 1000 * seconds(step), "mib": mib("VmHWM") - loaded}))


if __name__ == "__main__":
    main(*sys.argv[1:])
