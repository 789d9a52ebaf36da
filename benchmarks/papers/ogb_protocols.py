"""SCR on three graphs of the Open Graph Benchmark, with the paper's settings and the official splits.

Pass the unpacked folders with --datasets. The epoch is chosen on the validation split, as the paper does.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import graphken as gk
from benchmarks.harness.jobs import Job
from graphken.features.nodes.encoding import encode
from graphken.io.one_graph import ogb
from graphken.methods.nodes.scr.method import SCR
from graphken.runtime import workspace

COMMON = SCR(width=512, columns=768, learning_rate=0.001, weight_decay=0, most_unlabelled=10**9)
PRODUCTS = replace(
    COMMON,
    backbone="gamlp",
    hops=5,
    label_hops=9,
    batch=100_000,
    epochs=800,
    warm_up=150 / 800,
    consistency=0.2,
    hop_dropout=0.5,
)
PRODUCTS_SAGN = replace(
    PRODUCTS,
    backbone="sagn",
    hops=3,
    label_hops=14,
    epochs=1000,
    warm_up=0.15,
    gap=20,
    top=0.85,
    down=0.75,
    consistency=0.01,
    hop_dropout=0.4,
)
MAG = replace(
    COMMON,
    backbone="gamlp-jk",
    hops=5,
    label_hops=3,
    batch=10_000,
    epochs=1000,
    warm_up=0.06,
    top=0.5,
    down=0.4,
    consistency=0.025,
    input_dropout=0.1,
    hop_dropout=0,
)
PAPERS = replace(
    COMMON,
    backbone="gamlp-deep",
    hops=12,
    label_hops=9,
    symmetric=True,
    width=1280,
    batch=5000,
    epochs=1000,
    warm_up=0.1,
    consistency=0.03,
    input_dropout=0,
    hop_dropout=0.5,
    label_dropout=0.3,
)


def variants(base, decay, **stages):
    """`top` is the confidence above which two views must agree in the later stages."""
    staged = replace(base, warm_up=0.999, **stages)
    return {
        "plain": replace(base, consistency=0),
        "SCR": base,
        "SCR-m": replace(base, decay=decay),
        "RLU": replace(staged, consistency=0),
        "RLU + SCR": staged,
    }


PROTOCOLS = {
    "products": variants(
        PRODUCTS, 0.999, stages=6, epochs=400, stage_epochs=300, top=0.995, distillation=0.1, consistency=0.1
    ),
    "mag": variants(
        MAG,
        0.99,
        stages=7,
        epochs=250,
        stage_epochs=200,
        stage_threshold=0.4,
        top=0.4,
        distillation=10,
        consistency=0.07,
    ),
    "papers100M": variants(
        PAPERS,
        0.99,
        stages=4,
        epochs=400,
        stage_epochs=400,
        stage_threshold=0,
        distillation=1,
        distillation_temperature=0.001,
        consistency=0.1,
    ),
}
PROTOCOLS["products"] |= {
    "RLU + SCR + C&S": replace(PROTOCOLS["products"]["RLU + SCR"], correct=0.478, smooth=0.4),
    "SAGN + SCR-m": replace(PRODUCTS_SAGN, decay=0.99),
}
PATIENCE = {"products": 300, "mag": 100, "papers100M": 60}  # epochs
RUNS = {"products": 10, "mag": 10, "papers100M": 3}


def measure(folder, method, patience, seed):
    with workspace.opened(None, None):
        graph = gk.read_graph(folder)
        classes, split = ogb.truth(folder)
        rows = np.flatnonzero(graph.labels.codes >= 0)
        names = np.array(graph.labels.classes)
        prepared = method.prepare(encode(graph)[0])

        def accuracy(probabilities, part):
            return np.mean(names[probabilities.argmax(1)] == classes[split[part]])

        def merit(outputs):
            return accuracy(outputs(split["valid"])[0], "valid")

        labels = gk.TrainingLabels(rows, graph.labels.codes[rows], len(names))
        state = method.fit(prepared, labels, np.random.default_rng(seed), merit, patience=patience)
        return {
            part: accuracy(method.apply(state, prepared, split[part]).probabilities, part) for part in ("valid", "test")
        }


def jobs(options):
    for folder in map(Path, options.datasets or ()):
        name = next((name for name in PROTOCOLS if name in folder.name), None)
        if name is None:
            raise SystemExit(f"The folder's name must hold one of {', '.join(PROTOCOLS)}.")
        for title in options.methods or PROTOCOLS[name]:
            for seed in range(options.draws or RUNS[name]):
                key = {"dataset": name, "method": title, "seed": seed}
                yield Job(key, partial(measure, folder, PROTOCOLS[name][title], PATIENCE[name], seed))


def tables(frame):
    return {"ogb": frame.groupby(["dataset", "method"], sort=False)[["valid", "test"]].mean() * 100}
