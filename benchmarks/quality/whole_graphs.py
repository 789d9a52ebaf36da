"""Whole graphs with about 70% of the classes known and a few labels of each, against every peer."""

from functools import partial

import numpy as np
import pandas as pd

import graphken as gk
from benchmarks.data import graph_sets
from benchmarks.harness.detectors import best_variants, complete, method_named
from benchmarks.harness.jobs import Job
from benchmarks.peers.graph_peers import PEERS
from graphken.estimators.evaluation import TITLES, measures, ranking_metrics

SEEN_LATER = ["Synthie", "Fingerprint"]
HELD_OUT = ["Letter-med", "ENZYMES", "COLLAB-500", "IMDB-MULTI", "TRIANGLES"]
OTHERS = SEEN_LATER + HELD_OUT


def measure(dataset, labels, method, seed):
    task = graph_sets.draw(dataset, labels, seed)
    if method not in PEERS:
        result = gk.GraphClassifier(method_named(method), seed=seed).fit_predict(task.graphs)
        found = measures(result, task.truth.astype(object))
        return {"detector": method} | {name: value for name, value in found.items() if isinstance(value, float)}
    truth, rows = task.truth[task.test], []
    for name, votes, score in PEERS[method](dataset, task, np.random.default_rng(seed)):
        accuracy = np.mean((votes[task.test].argmax(1) == truth)[truth >= 0])
        rows.append({"detector": name, "accuracy": accuracy, **ranking_metrics(truth < 0, score[task.test])})
    return rows


def jobs(options):
    for name, labels in graph_sets.settings(options, graph_sets.DEVELOPED_ON + OTHERS):
        for method in options.methods or ["auto", *PEERS]:
            for seed in range(options.draws or 3):
                if method != "forest" or name in graph_sets.MOLECULES:
                    key = {"dataset": name, "labels": labels, "method": method, "seed": seed}
                    yield Job(key, partial(measure, **key))


def _by_setting(frame, column):
    return frame.pivot_table(column, "detector", ["dataset", "labels"], sort=False) * 100


def tables(frame):
    frame = frame.assign(dataset=frame["dataset"].replace({"REDDIT-MULTI-12K-1111": "Reddit subset"}))
    other, is_peer = frame["dataset"].isin(OTHERS), frame["method"].isin(PEERS)
    made, ours = {}, frame[frame["method"] == "auto"]
    if is_peer.any() and len(ours):
        aurocs, accuracies = (_by_setting(frame[is_peer], column) for column in ("auroc", "accuracy"))
        table = (
            ours.groupby(["dataset", "labels"], sort=False)[
                ["auroc", "accuracy", "false_flags", "unknowns_found"]
            ].mean()
            * 100
        )
        table.insert(1, "Best peer", aurocs.max())
        table.insert(2, "Which", aurocs.idxmax())
        table.insert(4, "Best peer's", accuracies.max())
        made["graphs"] = table.rename(columns=TITLES, index={name: f"{name} (held out)" for name in HELD_OUT})
    kept = best_variants(frame[frame["detector"].isin(complete(frame[~other])["detector"])])
    means = {
        f"{TITLES[column]}{suffix}": _by_setting(rows, column).mean(axis=1)
        for suffix, rows in (
            ("", kept[~kept["dataset"].isin(OTHERS)]),
            (", other sets", kept[kept["dataset"].isin(OTHERS)]),
        )
        for column in ("auroc", "accuracy")
        if len(rows)
    }
    return made | {"graphs-means": pd.DataFrame(means).sort_values(next(iter(means)), ascending=False)}
