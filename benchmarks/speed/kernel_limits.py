"""How near each sweep comes to the machine's limits, both measured here: reading memory, and multiplying.

The memory limit is the rate at which all threads sum an array of the size that the sweep gathers from. A sweep
can pass it when hubs stay in a nearer cache. The arithmetic limit is the rate of a large matrix product.
"""

from functools import partial

import numpy as np
import torch

from benchmarks.harness.jobs import Job
from benchmarks.speed.layer_probe import HEADS, WIDTH, seconds
from benchmarks.speed.layer_speed import adjacency_of
from graphken.kernels import attention
from graphken.kernels.buffers import empty_aligned
from graphken.kernels.edge_scores import Operands, Options
from graphken.kernels.launch import Shape
from graphken.nn.ops.edges import Edges

# Per edge, forward and backward together: rows gathered, and operations on each value of a row.
WORK = {"oodgat": (3, 8), "gat": (3, 8), "gatv2": (4, 32), "dot": (4, 20), "mixed": (4, 20)}


def filled(*shape):
    array = empty_aligned(*shape)
    array[:] = np.random.default_rng(0).standard_normal(shape, np.float32) / 4
    return array


def measure(dataset):
    edges, row = Edges.with_loops(adjacency_of(dataset)), HEADS * WIDTH
    nodes, values = edges.by_target.other_count, len(edges.by_target.others) * row
    rows, other, upstream, terms, square = (
        *(filled(nodes, row) for _ in range(3)),
        filled(nodes, HEADS),
        filled(2048, 2048),
    )
    flops = 2 * 2048**3 / seconds(lambda: square @ square)
    bandwidth = rows.nbytes / seconds(torch.from_numpy(rows).sum)
    operands = {
        "gatv2": Operands(rows, target_rows=other, shared_row=rows[:1]),
        "dot": Operands(rows, target_rows=rows),
        "mixed": Operands(rows, terms, rows, terms),
    }
    options = Options(np.float32(0.2), np.float32(1), np.float32(0.6), 1)

    def sweeps(score):
        shape, given = Shape(HEADS, WIDTH, score), operands.get(score, Operands(rows, terms, None, terms))
        out = attention.forward(shape, edges.by_target, given, options, None)
        attention.backward(shape, edges.by_target, edges.by_source, given, options, out._replace(rows=upstream))

    times = {score: seconds(partial(sweeps, score)) for score in WORK}
    return [
        {
            "score": score,
            "ms": 1000 * times[score],
            "Memory limit, GB/s": bandwidth / 1e9,
            "% of it": 100 * 4 * gathers * values / times[score] / bandwidth,
            "Arithmetic limit, GFLOP/s": flops / 1e9,
            "% of that": 100 * operations * values / times[score] / flops,
        }
        for score, (gathers, operations) in WORK.items()
    ]


def jobs(options):
    for dataset in options.datasets or ["amazon_photo", "power_law"]:
        yield Job({"dataset": dataset}, partial(measure, dataset))


def tables(frame):
    return {"kernel-limits": frame.set_index(["dataset", "score"])}
