"""Tasks on any fully labelled graph, a real table or a benchmark, with classes by name."""

from collections.abc import Iterable

import numpy as np

import graphken as gk
from benchmarks.data import datasets, draws, tables
from benchmarks.data.tables import TableTask

FROM_TABLES = [*tables.TABLES, "amlsim"]


def load(name: str) -> tuple[gk.Graph, np.ndarray]:
    """The graph without labels, and every node's class name. A benchmark's classes are named by their numbers."""
    if name in FROM_TABLES:
        return tables.load(name)
    return draws.whole_graph(name), class_names(datasets.load(name).classes)


def class_names(numbers: Iterable[int]) -> np.ndarray:
    return np.array([f"class{number}" for number in numbers], object)


def classes_by_size(name: str) -> list[str]:
    """The largest comes first."""
    classes, sizes = np.unique(load(name)[1], return_counts=True)
    return classes[np.argsort(-sizes, kind="stable")].tolist()


def with_labels_on(name: str, rows: np.ndarray) -> TableTask:
    graph, truth = load(name)
    labels = np.full(len(truth), None)
    labels[rows] = truth[rows]
    return TableTask(graph, truth, labels)


def draw_share(name: str, known: Iterable[str], share: float, seed: int) -> TableTask:
    """Label a random share of the nodes of the `known` classes. A larger share keeps the labels of a smaller."""
    candidates = np.flatnonzero(np.isin(load(name)[1], list(known)))
    shuffled = np.random.default_rng(seed).permutation(candidates)
    return with_labels_on(name, shuffled[: round(share * len(candidates))])


def draw_per_class(name: str, known: Iterable[str], count: int, seed: int) -> TableTask:
    """Label `count` nodes of each known class, or half of a class that is too small for that."""
    truth = load(name)[1]
    rng = np.random.default_rng(seed)
    rows = []
    for class_name in known:
        members = np.flatnonzero(truth == class_name)
        rows.append(rng.choice(members, min(count, len(members) // 2), replace=False))
    return with_labels_on(name, np.concatenate(rows))
