"""Public sets of graphs by name, and open-world tasks drawn from them."""

import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import graphken as gk
from benchmarks.data.datasets import DOWNLOADS
from graphken.core.labels import Labels

MOLECULES = {
    "drugs": ("drug_classes_12.csv.gz", {"label": "class"}),
    "Tox21": ("tox21.csv.gz", {}),
    "SIDER": ("sider.csv.gz", {}),
    "FreeSolv": ("SAMPL.csv", {}),
    "ToxCast": ("toxcast_data.csv.gz", {}),
    "BBBP": ("BBBP.csv", {"label": "p_np"}),
    "BACE": ("bace.csv", {"smiles": "mol"}),
    "ClinTox": ("clintox.csv.gz", {}),
    "Lipophilicity": ("Lipophilicity.csv", {}),
    "ESOL": ("delaney-processed.csv", {}),
    "MUV": ("muv.csv.gz", {}),
    "HIV": ("HIV.csv.gz", {}),
}
LEAKS = {"COLORS-3": "node attribute 1", "TRIANGLES": "node attribute 1"}
KNOWN_SHARE = 0.7
# The protocol of the papers before SECL: the number of known classes, lowest ids first, and the shares labelled.
PUBLISHED = {
    "MNIST": (7, (0.03, 0.01)),
    "CIFAR10": (7, (0.07, 0.03)),
    "REDDIT-MULTI-12K": (7, (0.7, 0.3)),
}
DEVELOPED_ON = ["Letter-high", "COIL-DEL", "COLORS-3", "MSRC_9", "REDDIT-MULTI-12K-1111", "drugs"]


def path_of(name):
    folder = Path(os.environ.get("GRAPHKEN_DATA", "")) / "graph"
    return folder / "molecules" / MOLECULES[name][0] if name in MOLECULES else folder / "tu" / f"{name}.zip"


@lru_cache(maxsize=3)
def load(name):
    """By name, or the path of anything that `read_graphs` reads."""
    if name in MOLECULES:
        return gk.read_graphs(path_of(name), **MOLECULES[name][1])
    if path_of(name).exists():
        return gk.read_graphs(path_of(name), ignore=LEAKS.get(name, ()))
    if Path(name).exists():
        return gk.read_graphs(name)
    from torch_geometric import datasets

    if name in ("MNIST", "CIFAR10"):
        return gk.read_graphs(datasets.GNNBenchmarkDataset(DOWNLOADS, name, split="train"))
    return gk.read_graphs(datasets.TUDataset(DOWNLOADS, name, use_node_attr=True))


class Task(NamedTuple):
    graphs: gk.GraphSet  # with the drawn labels only
    truth: np.ndarray  # a known class's place, or -1
    training: gk.TrainingLabels

    @property
    def test(self):
        return np.flatnonzero(self.graphs.labels.codes < 0)


def large_classes(name, per_class):
    """A class is large enough when as many graphs are left to test as are labelled."""
    return np.flatnonzero(np.bincount(load(name).labels.codes) >= 2 * per_class)


def draw(name, labels, seed, unknown_share=None):
    """`labels` is a number per class, with about 70% of the classes known; or a share, for the published protocol.

    With `unknown_share`, the unknown graphs are thinned to that share of the set.
    """
    graphs, rng = load(name), np.random.default_rng(seed)
    classes = graphs.labels.codes
    if labels < 1:
        known = np.arange(PUBLISHED[name][0])
    else:
        large = large_classes(name, labels)
        known = rng.choice(large, min(len(large), round(KNOWN_SHARE * len(graphs.labels.classes))), replace=False)
    if unknown_share is not None:
        kept = np.isin(classes, known)
        kept[rng.choice(np.flatnonzero(~kept), round(kept.sum() * unknown_share / (1 - unknown_share)), False)] = True
        rows, classes = np.flatnonzero(kept), classes[kept]
        graphs = gk.GraphSet(graphs.ids.iloc[rows].reset_index(drop=True), graphs.packed.take(rows), graphs.labels)
    truth, codes = np.full(len(classes), -1), np.full(len(classes), -1)
    for place, number in enumerate(known):
        members = np.flatnonzero(classes == number)
        truth[members] = place
        codes[rng.choice(members, round(labels * len(members)) if labels < 1 else labels, replace=False)] = place
    rows, drawn = np.flatnonzero(codes >= 0), Labels(list(range(len(known))), codes, np.zeros(len(codes), bool))
    return Task(replace(graphs, labels=drawn), truth, gk.TrainingLabels(rows, codes[rows], len(known)))


def settings(options, names):
    """(dataset, labels) for 10 and 30 labels per class, where most of the classes are large enough."""
    for name in options.datasets or names + list(PUBLISHED) * options.full:
        if name in PUBLISHED:
            yield from ((name, share) for share in PUBLISHED[name][1])
            continue
        for labels in (10, 30):
            if len(large_classes(name, labels)) >= 0.25 * len(load(name).labels.classes) + 1:
                yield name, labels
