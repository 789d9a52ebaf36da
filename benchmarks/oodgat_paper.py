"""OODGAT under its paper's protocol. An oracle: labels of unknown classes choose the epoch."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks import datasets
from benchmarks.draws import PAPER_CLASSES, PAPER_GRAPHS
from benchmarks.results import Job
from graphken.core.encoded import EncodedGraph
from graphken.core.method import TrainingLabels
from graphken.estimators.metrics import auroc, ranking_metrics
from graphken.methods.nodes.oodgat import OODGAT


class Setting(NamedTuple):
    tested: int  # known test nodes, and as many unknown
    consistency: float
    entropy: float
    margin: float
    heads: int = 4
    rows_sum_to_one: bool = True

    def method(self):
        return OODGAT(
            consistency=self.consistency,
            entropy=self.entropy,
            margin=self.margin,
            heads=self.heads,
            discrepancy=0.005,
            weight_decay=0.0,
            epochs=1000,
            patience=21,
        )


SETTINGS = {
    "cora": Setting(1000, 2, 0.05, 0.6),
    "amazon_computers": Setting(5000, 2, 0.05, 0.4),
    "amazon_photo": Setting(3000, 3, 0.1, 0.4),
    "coauthor_cs": Setting(8000, 4, 0.05, 0.6),
    "lastfm_asia_with_features": Setting(3000, 3, 0.3, 0.5, 1, False),
    "wiki_cs": Setting(5000, 3, 0.2, 0.5, 4, False),
}
# One run each of the authors' code: accuracy, and AUROC by ENT and by ATT.
AUTHORS = {
    "cora": (92.4, 94.1, 94.3),
    "amazon_computers": (86.1, 90.6, 91.5),
    "amazon_photo": (97.5, 98.4, 98.6),
    "coauthor_cs": (91.7, 99.1, 99.6),
}


class Split(NamedTuple):
    truth: np.ndarray  # a known class's number, or -1 for an unknown node
    training: TrainingLabels
    validation: np.ndarray
    test: np.ndarray


def split(name, rng):
    classes, setting, count = datasets.load(name).classes, SETTINGS[name], len(PAPER_CLASSES[name])
    truth = np.full(len(classes), -1)
    for number, known in enumerate(PAPER_CLASSES[name]):
        truth[classes == known] = number
    members = [rng.permutation(np.flatnonzero(truth == number)) for number in range(count)]
    training = np.concatenate([rows[:20] for rows in members])
    rest = rng.permutation(np.concatenate([rows[30:] for rows in members]))
    unknown = rng.permutation(np.flatnonzero(truth < 0))[20 * count :]
    validation = np.concatenate([*(rows[20:30] for rows in members), unknown[: 10 * count]])
    test = np.concatenate([rest[: setting.tested], unknown[10 * count :][: setting.tested]])
    return Split(truth, TrainingLabels(training, truth[training], count), validation, test)


def paper_graph(name):
    dataset = datasets.load(name)
    features = dataset.features
    if SETTINGS[name].rows_sum_to_one:
        features = normalize(sparse.csr_array(features > 0, dtype=np.float32), "l1")
    return EncodedGraph({"features": features}, dataset.adjacency)


def accuracy(truth, probabilities):
    return np.mean(probabilities.argmax(1)[truth >= 0] == truth[truth >= 0])


def measure(name, seed, **changes):
    rng = np.random.default_rng(seed)
    truth, training, validation, test = split(name, rng)
    method = replace(SETTINGS[name].method(), **changes)
    prepared = method.prepare(paper_graph(name))

    def merit(result):
        known = accuracy(truth[validation], result.log_probabilities.numpy().T[validation])
        return known + auroc(truth[validation] < 0, result.att.numpy()[validation])

    state = method.fit(prepared, training, rng, merit, warm_up=0)
    row = state["chosen"]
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
