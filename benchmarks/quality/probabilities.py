"""Class probabilities when one class is small: tolokers, where about a fifth of the workers are banned."""

from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score

import graphken as gk
from benchmarks.data import datasets, draws
from benchmarks.harness.detectors import method_named
from benchmarks.harness.jobs import Job


def calibration_error(chance, happened, bins=10):
    """The mean gap between stated chance and frequency, over bins of equal size."""
    parts = np.array_split(np.argsort(chance), bins)
    return np.mean([abs(chance[part].mean() - happened[part].mean()) for part in parts])


def measure(dataset, labels, labelling, method, seed):
    classes, rng = datasets.load(dataset).classes, np.random.default_rng(seed)
    sizes = np.bincount(classes)
    chance = np.ones(len(classes)) if labelling == "random" else 1 / sizes[classes]
    given = np.full(len(classes), -1)
    rows = rng.choice(len(classes), labels, replace=False, p=chance / chance.sum())
    given[rows] = classes[rows]
    table = gk.NodeClassifier(method_named(method), seed=seed).fit_predict(draws.whole_graph(dataset), given).table
    table, small = table[given < 0], classes[given < 0] == sizes.argmin()
    stated = table[f"prob_{sizes.argmin()}"].to_numpy()
    return {
        "AUPR": average_precision_score(small, stated),
        "AUROC": roc_auc_score(small, stated),
        "Recall of closest": np.mean(table["closest"][small] == sizes.argmin()),
        "Recall above base rate": np.mean(stated[small] > small.mean()),
        "Precision above base rate": np.mean(small[stated > small.mean()]),
        "Calibration error": calibration_error(stated, small),
    }


def jobs(options):
    for dataset in options.datasets or ["tolokers"]:
        for labels, labelling in ((200, "random"), (2000, "random"), (200, "balanced")):
            for method in options.methods or ["auto", "sage"]:
                for seed in range(options.draws or 5):
                    key = {"dataset": dataset, "labels": labels, "labelling": labelling, "method": method, "seed": seed}
                    yield Job(key, partial(measure, **key))


def tables(frame):
    groups = frame.drop(columns="seed").groupby(["dataset", "labels", "labelling", "method"], sort=False)
    return {"probabilities": groups.mean() * 100}
