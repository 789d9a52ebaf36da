"""SECL against its own encoders trained on labels alone, and with each of its parts taken away.

One fit sees four fifths of the labels, and the last fifth sets the threshold at its 95th percentile.
"""

from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.data import graph_sets
from benchmarks.harness.jobs import Job
from graphken.calibrate.folds import split
from graphken.methods.graphs.secl.method import SECL

VARIANTS = {
    "secl": {},
    # Its contrastive head is untrained, so the Mahalanobis distance is the better score for it.
    "labels alone": {"tree_weight": 0, "contrast_weight": 0, "score": "mahalanobis"},
    "no tree": {"tree": "none"},
    "random tree": {"tree": "random"},
    "no unknown negatives": {"unknown_negatives": False},
}


def measure(dataset, labels, method, seed):
    task = graph_sets.draw(dataset, labels, seed)
    rng = np.random.default_rng(seed)
    secl = SECL(**VARIANTS[method])
    folds = split(task.graphs.labels, rng)
    prepared = secl.prepare(task.graphs.packed)
    state = secl.fit(prepared, folds.training(0), rng)
    probabilities, score, _ = secl.apply(state, prepared, np.arange(len(task.truth)))
    truth = task.truth[task.test]
    closest = probabilities.argmax(1)[task.test]
    flagged = score[task.test] > np.quantile(score[folds.rows[folds.fold == 0]], 0.95)
    return {
        "auroc": roc_auc_score(truth < 0, score[task.test]),
        "accuracy": np.mean((closest == truth)[truth >= 0]),
        "joint_accuracy": np.mean(np.where(flagged, -1, closest) == truth),
        "always_unknown": np.mean(truth < 0),
    }


def jobs(options):
    for method in options.methods or VARIANTS:
        for name, labels in graph_sets.settings(options, graph_sets.DEVELOPED_ON):
            if labels != 30 or options.full or method in list(VARIANTS)[:2]:
                for seed in range(options.draws or 3):
                    key = {"dataset": name, "labels": labels, "method": method, "seed": seed}
                    yield Job(key, partial(measure, **key))


def tables(frame):
    titles = {"auroc": "AUROC", "joint_accuracy": "Joint accuracy", "accuracy": "Accuracy"}
    main = frame[frame["method"].isin(list(VARIANTS)[:2])]
    both = main.pivot_table(list(titles)[:2], ["dataset", "labels"], "method", sort=False) * 100
    both.columns = [f"{titles[measure]}, {method}" for measure, method in both.columns]
    both['Always "unknown"'] = main.groupby(["dataset", "labels"])["always_unknown"].mean() * 100
    both.loc[("Mean", ""), :] = both.mean()
    parts = frame[frame["labels"] == 10].groupby("method", sort=False)[list(titles)].mean().rename(columns=titles)
    return {"secl": both, "secl-parts": parts * 100}
