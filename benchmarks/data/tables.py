"""Real tables with every label, and tasks on them: one class is hidden, and a random share of the rest is labelled."""

import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import graphken as gk

TABLES = ["debian", "debian_apps", "flights_region", "flights_country"]
SMALLEST_HIDDEN = 60  # nodes
MOST_HIDDEN = 9  # classes of one table
FEWEST_LABELS = 150


class HiddenClasses(NamedTuple):
    development: list[str]
    set_aside: list[str]  # a third, hidden only in a final run


class TableTask(NamedTuple):
    graph: gk.Graph  # without labels
    truth: np.ndarray  # every node's class name
    labels: np.ndarray  # the same, or None


def folder_of(name):
    return Path(os.environ["GRAPHKEN_DATA"]) / "node" / "tables" / name


@lru_cache(maxsize=2)
def load(name):
    """The graph as a user's command would read it, less its labels; and those labels."""
    nodes, edges = (folder_of(name) / f"{table}.csv.gz" for table in ("nodes", "edges"))
    truth = pd.read_csv(nodes, usecols=["label"], dtype=str, keep_default_na=False)["label"].to_numpy(object)
    return gk.read_graph(nodes, edges, labels=[None] * len(truth)), truth


def hidden_classes(name):
    """The draw depends on nothing but the classes' names and sizes."""
    classes, sizes = np.unique(load(name)[1], return_counts=True)
    drawn = np.random.default_rng(0).permutation(classes[sizes >= SMALLEST_HIDDEN])[:MOST_HIDDEN].tolist()
    set_aside = round(len(drawn) / 3)
    return HiddenClasses(development=drawn[set_aside:], set_aside=drawn[:set_aside])


def draw(name, hidden, share, seed=0):
    """`share` of the nodes of the other classes are labelled, or `FEWEST_LABELS` if that is more."""
    graph, truth = load(name)
    known = np.flatnonzero(truth != hidden)
    count = max(round(share * len(known)), FEWEST_LABELS)
    rows = np.random.default_rng(seed).choice(known, count, replace=False)
    labels = np.full(len(truth), None)
    labels[rows] = truth[rows]
    return TableTask(graph, truth, labels)
