"""What a guard may ask of a method, beyond its three steps."""

from typing import Any

import numpy as np
import pandas as pd

from graphken.core.method import BaseMethod, Fit, Learned, TrainingLabels
from graphken.core.packed import PackedGraphs
from graphken.core.users_method import UsersMethod

Items = PackedGraphs | np.ndarray
"""Graphs, or their embeddings."""


class ScreenMethod(BaseMethod[Learned, Fit]):
    weighs_edges = False
    # Such a method is an `Auto`. It takes `Items`, and scores its calibration items again beside each batch.
    compares_with_batch = False

    @property
    def needs_labels(self) -> bool:
        """Whether it learns from the known graphs' labels when it is given no model."""
        return False

    def edge_weights(self, state: Fit, prepared: Any) -> pd.DataFrame:
        """A row per edge, with the columns row, source, target and weight. It is called only if `weighs_edges`."""
        raise NotImplementedError


class UsersScreenMethod(UsersMethod, ScreenMethod[Any, Any]):
    """A user's own method has none of the traits of screening."""


def for_screening(method: BaseMethod[Any, Any]) -> ScreenMethod[Any, Any]:
    if isinstance(method, ScreenMethod):
        return method
    return UsersScreenMethod(method.method if isinstance(method, UsersMethod) else method)


def one_class(item_count: int) -> TrainingLabels:
    """Every item is labelled, as familiar."""
    return TrainingLabels(np.arange(item_count), np.zeros(item_count, int), 1)


def rows_of(items: Items, rows: np.ndarray) -> Items:
    return items[rows] if isinstance(items, np.ndarray) else items.take(rows)


def sampled_rows(item_count: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """At random, and in order."""
    return np.sort(rng.permutation(item_count)[:most])
