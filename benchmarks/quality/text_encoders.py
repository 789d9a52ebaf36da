"""The default on a text column, through TF-IDF, a sentence encoder, and that encoder tuned on the edges."""

from functools import partial

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.data import draws
from benchmarks.harness.jobs import Job
from graphken.features.nodes.encoding import encode
from graphken.methods.nodes.auto.method import Auto
from graphken.nn.networks.sentences import SentenceEncoder

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
TUNING = {"TF-IDF": None, "MiniLM": 0, "MiniLM, tuned for 200 steps": 200}


def measure(dataset, method, draw_count):
    """Text is encoded without labels, so once serves all draws. Each draw is one fit on all its labels."""
    encoder = None if TUNING[method] is None else SentenceEncoder(ENCODER, TUNING[method], 0)
    prepared, rows = Auto().prepare(encode(draws.whole_graph(dataset), encoder)[0]), []
    for seed in range(draw_count):
        task = draws.draw(dataset, "half", seed)
        chances, score, _ = Auto().apply(
            Auto().fit(prepared, task.training, np.random.default_rng(seed)), prepared, task.test
        )
        truth = task.truth[task.test]
        rows.append(
            {"AUROC": roc_auc_score(truth < 0, score), "Accuracy": np.mean((chances.argmax(1) == truth)[truth >= 0])}
        )
    return rows


def jobs(options):
    for dataset in options.datasets or ["citeseer_m10", *["cora_abstracts"] * options.full]:
        for method in options.methods or TUNING:
            yield Job({"dataset": dataset, "method": method}, partial(measure, dataset, method, options.draws or 5))


def tables(frame):
    return {"text": frame.groupby(["dataset", "method"], sort=False).mean() * 100}
