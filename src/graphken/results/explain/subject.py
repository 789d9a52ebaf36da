"""What a job tells the explanations about its items."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from graphken.results.explain.traits import Traits

# Bond orders are doubled, so that an aromatic bond's 1.5 is a whole number.
SINGLE_BOND = 2
AROMATIC_BOND = 3
DOUBLE_BOND = 4
TRIPLE_BOND = 6


class Sketch(NamedTuple):
    """A small graph to draw."""

    places: np.ndarray  # x and y, in units of about an edge's length
    ends: np.ndarray  # a row per edge
    texts: list[str]  # on the nodes
    orders: np.ndarray | None = None  # of a molecule's bonds, doubled
    items: np.ndarray | None = None  # the nodes' rows, where the nodes are themselves items
    nodes: np.ndarray | None = None  # their numbers, where the item is a whole graph
    left_out: int = 0  # how many nodes are not drawn


class Describer(Protocol):
    """Speaks of items in the user's own terms."""

    def traits(self, rows: np.ndarray) -> Traits:
        """The words, fragments and measurements of the items."""

    def sketch(self, row: int) -> Sketch | None:
        """A picture of the item, if there can be one."""

    def neighbours(self, row: int) -> np.ndarray | None:
        """The rows of the items that a node links to."""

    def captions(self, rows: np.ndarray) -> list[str]:
        """A line that says what each item is, or nothing."""


@dataclass(frozen=True, eq=False)
class Subject:
    """`table` has the columns id, unknown, closest, confidence, p_value, score and given.

    It holds every item that was scored, including labelled or known ones that the result does not list.
    """

    table: pd.DataFrame
    embed: Callable[[np.ndarray], np.ndarray]  # from rows of the table to their embeddings
    describer: Describer
    listed: int  # The first this many are in the result.
    grouped: bool = True  # whether to look for groups among the flagged items
    threaded: bool = False  # whether `embed` may run in several threads
    weights: Callable[[int], pd.DataFrame] | None = None  # an item's edges, with the weights that AAGOD gave them
