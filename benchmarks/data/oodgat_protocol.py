"""The OODGAT paper's graphs, splits and settings."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from benchmarks.data import datasets
from benchmarks.data.draws import PAPER_CLASSES
from graphken.core.encoded import EncodedGraph
from graphken.core.method import TrainingLabels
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
