"""Screening on the ten pairs: our methods in both modes and both directions, against peers and controls."""

from functools import partial

import numpy as np
import torch

from benchmarks import pairs
from benchmarks.results import Job
from benchmarks.screen_peers import PEERS, SLOW
from graphken.decide.metrics import auroc
from graphken.nn.training import seeded


def measure(known, strangers, method, seed):
    split, rng, rows = pairs.split(known, strangers, seed), np.random.default_rng(seed), []
    positive = np.repeat([False, True], len(split.test.rows))
    with seeded(rng):
        scores = PEERS[method](known, pairs.protocol_batch(split.training), rng)
    for sample, part in split.strangers.items():
        with torch.no_grad():
            rows.append({"sample": sample, "auroc": auroc(positive, scores(pairs.protocol_batch(split.test, part)).numpy())})
    return rows


def jobs(options):
    for method in options.methods:
        for seed in range(options.draws or (2 if method in SLOW else 5)):
            for known in options.datasets or pairs.PAIRS:
                key = {"known": known, "strangers": pairs.PAIRS[known], "method": method, "seed": seed}
                yield Job(key, partial(measure, **key))


def tables(frame):
    return {"x": frame.pivot_table("auroc", ["sample", "method"], "known", margins=True) * 100}
