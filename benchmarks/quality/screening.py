"""Screening on the ten pairs: the default in both modes and both directions, against peers and controls."""

from functools import partial

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

import graphken as gk
from benchmarks.data import pairs
from benchmarks.harness.detectors import method_named
from benchmarks.harness.jobs import Job
from benchmarks.peers.screen_peers import PEERS, SLOW
from graphken.nn.ops.seeds import seeded

OURS = {"auto": ("auto", False), "auto, one by one": ("auto", True)}
MOST_KNOWN = 8000  # MUV, when it is the familiar side


def by_peer(split, method, seed):
    rng, positive = np.random.default_rng(seed), np.repeat([False, True], len(split.test.rows))
    with seeded(rng):
        scores = PEERS[method](split.training.name, pairs.protocol_batch(split.training), rng)
    for sample, part in split.strangers.items():
        with torch.no_grad():
            yield {
                "sample": sample,
                "auroc": roc_auc_score(positive, scores(pairs.protocol_batch(split.test, part)).numpy()),
            }


def by_guard(split, method, seed):
    name, one_by_one = OURS.get(method, (method, False))
    guard = gk.Guard(method=method_named(name), one_by_one=one_by_one, seed=seed).fit(pairs.graph_set(split.training))
    positive = np.repeat([False, True], len(split.test.rows))
    for sample, part in split.strangers.items():
        table = guard.predict(pairs.graph_set(split.test, part)).table
        yield {
            "sample": sample,
            "auroc": roc_auc_score(positive, table["score"].to_numpy()),
            "auroc_of_p": roc_auc_score(positive, -table["p_value"].to_numpy()),
            "false_flags": table["unknown"][~positive].mean(),
            "found": table["unknown"][positive].mean(),
        }


def measure(known, strangers, method, seed):
    split = pairs.split(known, strangers, seed, MOST_KNOWN)
    return list((by_peer if method in PEERS else by_guard)(split, method, seed))


def jobs(options):
    for method in options.methods or [*OURS, *PEERS]:
        for seed in range(options.draws or (2 if method in SLOW else 5)):
            for known in options.datasets or pairs.PAIRS:
                sides = known, pairs.PAIRS[known]
                for first, second in [sides] if method in PEERS else [sides, sides[::-1]]:
                    key = {"known": first, "strangers": second, "method": method, "seed": seed}
                    yield Job(key, partial(measure, **key))


def tables(frame):
    forward, backward = frame[frame["known"].isin(pairs.PAIRS)], frame[~frame["known"].isin(pairs.PAIRS)]

    def by_pair(rows, sample, column="auroc"):
        return rows[rows["sample"] == sample].pivot_table(column, "method", "known", sort=False) * 100

    table = by_pair(forward, "first")
    means = {"Mean": table, "Random strangers": by_pair(forward, "random"), "Reversed": by_pair(backward, "random")}
    table = table.assign(**{title: values.mean(axis=1) for title, values in means.items()})
    made = {"pairs": table.sort_values("Mean", ascending=False)}
    if "false_flags" in frame:
        ours = frame[frame["false_flags"].notna()]
        flags = ours.groupby(["method", "known"])["false_flags"].agg(["mean", "sem"]) * 100
        made["pairs-flags"] = pd.DataFrame(
            {
                "False flags": flags["mean"].groupby("method").mean(),
                "Worst set": flags["mean"].groupby("method").max(),
                "Strangers found": ours.groupby("method")["found"].mean() * 100,
                "AUROC of the p-values": by_pair(forward, "first", "auroc_of_p").mean(axis=1),
            }
        )
    return made
