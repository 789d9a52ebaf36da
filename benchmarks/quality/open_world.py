"""Detection and accuracy with 30 labels per known class and no labels of the unknown, against every peer."""

from functools import partial

import numpy as np
import pandas as pd

import graphken as gk
from benchmarks.data import draws
from benchmarks.harness.detectors import best_variants, complete, method_named
from benchmarks.harness.jobs import Job
from benchmarks.peers.node_peers import PEERS
from graphken.estimators.evaluation import TITLES, measures, ranking_metrics

DEVELOPED_ON = [
    *draws.PAPER_GRAPHS,
    "citeseer",
    "flickr",
    "facebook",
    "actor",
    "lastfm_asia",
    "citeseer_m10",
    "arxiv_ai",
]
HELD_OUT = ["citeseer_full", "cora_abstracts", "chameleon_filtered", "squirrel_filtered"]
SCENARIOS = {"paper": draws.PAPER_GRAPHS, "rare": draws.PAPER_GRAPHS, "half": DEVELOPED_ON + HELD_OUT}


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
        for scenario in options.scenarios or SCENARIOS:
            extra = list(draws.PAPER_CLASSES)[4:] if options.full else []
            for name in options.datasets or SCENARIOS[scenario] + extra:
                if scenario != "paper" or name in draws.PAPER_CLASSES:
                    for method in options.methods or ["auto", *PEERS]:
                        key = {"scenario": scenario, "dataset": name, "method": method, "seed": seed}
                        yield Job(key, partial(measure, **key))


def _by_graph(frame, column):
    return frame.pivot_table(column, "detector", "dataset", sort=False) * 100


def _leaders(frame, also=()):
    """Everything that is not a peer, the five best peers, and the peers in `also`."""
    aurocs, ours = _by_graph(frame, "auroc"), frame.loc[~frame["method"].isin(PEERS), "detector"]
    table = aurocs.assign(
        **{"Mean AUROC": aurocs.mean(axis=1), "Mean accuracy": _by_graph(frame, "accuracy").mean(axis=1)}
    )
    table = table.sort_values("Mean AUROC", ascending=False)
    best_peers = table.index[~table.index.isin(ours)][:5]
    return table[table.index.isin([*ours, *best_peers, *also])]


def _against_best_peer(frame):
    aurocs, accuracies = _by_graph(frame, "auroc"), _by_graph(frame, "accuracy")
    is_peer = aurocs.index.isin(frame.loc[frame["method"].isin(PEERS), "detector"])
    table = aurocs[~is_peer].T
    if is_peer.any():
        peers = aurocs[is_peer].dropna(axis=1, how="all")
        table = table.assign(**{"Best peer": peers.max(), "Which": peers.idxmax()})
    table = table.join(accuracies[~is_peer].T.add_prefix("Accuracy, "))
    table["Accuracy, best peer"] = accuracies[is_peer].max()
    return table.rename(index=lambda name: f"{name} (held out)" if name in HELD_OUT else name)


def _mean_errors(frame):
    """On the graphs where any detector passes 70."""
    aurocs = _by_graph(frame, "auroc")
    errors = 100 - aurocs.loc[:, aurocs.max() > 70]
    groups = {"All": errors.columns, "Developed on": DEVELOPED_ON, "Held out": HELD_OUT}
    table = pd.DataFrame({name: errors.filter(graphs).mean(axis=1) for name, graphs in groups.items()})
    return table.sort_values("All").head(7)


def tables(frame):
    made = {}
    for scenario, rows in frame.groupby("scenario"):
        rows = complete(rows)
        if scenario == "half":
            made |= {"half": _against_best_peer(rows), "half-errors": _mean_errors(best_variants(rows))}
        else:
            made[scenario] = _leaders(best_variants(rows), also=["oodgat + att", "class means"])
    if "joint_f1" in frame:
        own = frame[~frame["method"].isin(PEERS) & (frame["scenario"] == "paper")]
        made["paper-flags"] = own.groupby(["method", "dataset"])[list(TITLES)].mean().rename(columns=TITLES) * 100
    return made
