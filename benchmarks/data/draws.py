"""Open-world tasks: which classes are known, which nodes are present, and which of them are labelled."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import graphken as gk
from benchmarks.data import datasets
from graphken.core.method import TrainingLabels
from graphken.features.nodes.encoding import encode

LABELS_PER_CLASS = 30
SMALLEST_CLASS = 60
RARE_SHARE = 0.02
PAPER_CLASSES = {
    "cora": (4, 2, 5, 6),
    "amazon_computers": (8, 1, 2, 7, 6),
    "amazon_photo": (3, 4, 5, 2, 0),
    "coauthor_cs": (5, 11, 10, 7, 14, 8, 12, 6),
    "lastfm_asia_with_features": (0, 6, 14, 8, 15, 16, 11, 7, 13),
    "wiki_cs": (3, 9, 7, 1, 8, 6),
}
PAPER_GRAPHS = list(PAPER_CLASSES)[:4]


class Task(NamedTuple):
    graph: gk.Graph  # without labels
    classes: np.ndarray  # the source's class numbers
    truth: np.ndarray  # a known class's place, or -1
    training: TrainingLabels

    @property
    def labels(self):
        labels = np.full(len(self.truth), -1)
        labels[self.training.rows] = self.training.classes
        return labels

    @property
    def test(self):
        return np.flatnonzero((self.labels < 0) & (self.classes >= 0))

    @property
    def true_names(self):
        """For `graphken.estimators.evaluation.measures`."""
        return np.where(self.classes < 0, None, self.truth.astype(object))


def graph_of(dataset):
    nodes = pd.DataFrame({"id": np.arange(len(dataset.classes))})
    edges = pd.DataFrame(dict(zip(("source", "target"), sparse.triu(dataset.adjacency).nonzero(), strict=True)))
    if isinstance(dataset.features, pd.DataFrame):
        return gk.read_graph(nodes.join(dataset.features.reset_index(drop=True)), edges)
    return gk.read_graph(nodes, edges, features=dataset.features)


@lru_cache(maxsize=1)
def whole_graph(name):
    return graph_of(datasets.load(name))


@lru_cache(maxsize=1)
def encoded(graph):
    return encode(graph)[0]


def draw(name, scenario, seed, labelling="equal", per_class=LABELS_PER_CLASS):
    """Scenarios: the `paper`'s known classes; a random `half`; and the paper's with unknowns `rare` or `absent`.

    Labelling is `equal` per class, `random`, or in proportion to `degree`; the total is the same.
    """
    dataset, rng = datasets.load(name), np.random.default_rng(seed)
    if scenario != "half" and name in PAPER_CLASSES:
        known = PAPER_CLASSES[name]
    else:
        large = np.flatnonzero(np.bincount(dataset.classes[dataset.classes >= 0]) >= SMALLEST_CLASS)
        known = rng.choice(large, max(2, len(large) // 2), replace=False)
    if scenario in ("rare", "absent"):
        kept = np.isin(dataset.classes, known)
        strangers = round(kept.sum() * RARE_SHARE / (1 - RARE_SHARE)) if scenario == "rare" else 0
        kept[rng.choice(np.flatnonzero(~kept & (dataset.classes >= 0)), strangers, replace=False)] = True
        dataset = dataset.keep(np.flatnonzero(kept))
    members = [np.flatnonzero(dataset.classes == number) for number in known]
    if labelling == "equal":
        rows = np.concatenate([rng.choice(group, min(per_class, len(group) // 2), replace=False) for group in members])
    else:
        everyone = np.concatenate(members)
        chance = np.diff(dataset.adjacency.indptr)[everyone] * (labelling == "degree") + 1.0
        rows = rng.choice(everyone, per_class * len(known), replace=False, p=chance / chance.sum())
    truth, labelled = np.full(len(dataset.classes), -1), [group for group in members if np.isin(group, rows).any()]
    for place, group in enumerate(labelled):  # A class that drew no label is unknown.
        truth[group] = place
    graph = graph_of(dataset) if scenario in ("rare", "absent") else whole_graph(name)
    return Task(graph, dataset.classes, truth, TrainingLabels(rows, truth[rows], len(labelled)))
