"""Detection and accuracy with 30 labels per known class and no labels of the unknown, against every peer."""

import pkgutil
from functools import partial

import numpy as np
import pandas as pd

import graphken as gk
from benchmarks import draws
from benchmarks.peers import PEERS
from benchmarks.results import Job
from graphken.decide.metrics import ranking_metrics
from graphken.evaluation import measures

DEVELOPED_ON = [*draws.PAPER_GRAPHS, "citeseer", "flickr", "facebook", "actor", "lastfm_asia", "citeseer_m10"]
HELD_OUT = ["citeseer_full", "cora_abstracts", "chameleon_filtered", "squirrel_filtered", "arxiv_ai"]
SCENARIOS = {"paper": draws.PAPER_GRAPHS, "rare": draws.PAPER_GRAPHS, "half": DEVELOPED_ON + HELD_OUT}


def method_named(name):
    """A built-in method's name, or module:attribute of a Method or of a class that makes one."""
    if ":" not in name:
        return name
    method = pkgutil.resolve_name(name)
    return method() if isinstance(method, type) else method


def measure(scenario, dataset, method, seed):
    task = draws.draw(dataset, scenario, seed)
    if method not in PEERS:
        result = gk.NodeClassifier(method_named(method), seed=seed).fit_predict(task.graph, task.labels)
        found = measures(result, task.true_names)
        return {"detector": method} | {name: value for name, value in found.items() if isinstance(value, float)}
    test, rows = task.test, []
    truth = task.truth[test]
    for name, probabilities, score in PEERS[method](
        draws.encoded(task.graph), task.training, np.random.default_rng(seed)
    ):
        accuracy = np.mean((probabilities[test].argmax(1) == truth)[truth >= 0])
        rows.append({"detector": name, "accuracy": accuracy, **ranking_metrics(truth < 0, score[test])})
    return rows


def jobs(options):
    for seed in range(options.draws or 5):
        for scenario, names in SCENARIOS.items():
            extra = list(draws.PAPER_CLASSES)[4:] if options.full else []
            for name in options.datasets or names + extra:
                if scenario != "paper" or name in draws.PAPER_CLASSES:
                    for method in options.methods or ["auto", *PEERS]:
                        key = {"scenario": scenario, "dataset": name, "method": method, "seed": seed}
                        yield Job(key, partial(measure, **key))


def tables(frame):
    return {}
