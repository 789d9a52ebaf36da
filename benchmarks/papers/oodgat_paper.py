"""OODGAT under its paper's protocol. An oracle: labels of unknown classes choose the epoch."""

from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.data.draws import PAPER_GRAPHS
from benchmarks.data.oodgat_protocol import SETTINGS, paper_graph, split
from benchmarks.harness.jobs import Job
from graphken.estimators.evaluation import ranking_metrics

# One run each of the authors' code: accuracy, and AUROC by ENT and by ATT.
AUTHORS = {
    "cora": (92.4, 94.1, 94.3),
    "amazon_computers": (86.1, 90.6, 91.5),
    "amazon_photo": (97.5, 98.4, 98.6),
    "coauthor_cs": (91.7, 99.1, 99.6),
}


def accuracy(truth, probabilities):
    return np.mean(probabilities.argmax(1)[truth >= 0] == truth[truth >= 0])


def measure(name, seed, **changes):
    rng = np.random.default_rng(seed)
    truth, training, validation, test = split(name, rng)
    method = replace(SETTINGS[name].method(), **changes)
    prepared = method.prepare(paper_graph(name))

    def merit(result):
        known = accuracy(truth[validation], result.log_probabilities.numpy().T[validation])
        return known + roc_auc_score(truth[validation] < 0, result.att.numpy()[validation])

    state = method.fit(prepared, training, rng, merit, warm_up=0)
    row = method.chosen(state)
    for score in ("ent", "att"):
        output = replace(method, score=score).apply(state, prepared, test)
        row |= {f"{metric}_{score}": value for metric, value in ranking_metrics(truth[test] < 0, output.score).items()}
    return row | {"accuracy": accuracy(truth[test], output.probabilities)}


def jobs(options):
    for name in options.datasets or (SETTINGS if options.full else PAPER_GRAPHS):
        for seed in range(options.draws or 3):
            yield Job({"dataset": name, "seed": seed}, partial(measure, name, seed))


def tables(frame):
    columns = {"accuracy": "Accuracy", "auroc_ent": "AUROC, ENT", "auroc_att": "AUROC, ATT"}
    groups = frame.set_index("dataset")[list(columns)].mul(100).groupby("dataset", sort=False)
    table = groups.agg(lambda values: f"{values.mean():.1f} ± {values.sem():.1f}").rename(columns=columns)
    table["Authors' code"] = [" / ".join(map(str, AUTHORS.get(name, ()))) for name in table.index]
    return {"oodgat-paper": table}
