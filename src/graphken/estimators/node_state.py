"""What a model of nodes holds."""

from dataclasses import dataclass, replace
from typing import Generic, Self

import numpy as np
import pyarrow as pa

from graphken.arrays import Integers, Mask
from graphken.calibrate.folds import Folds
from graphken.core.cells import positions
from graphken.core.graph import Graph
from graphken.core.labels import Labels
from graphken.core.method import Fit, Learned
from graphken.core.size_plan import SizePlan
from graphken.estimators.classifier import ClassifierState
from graphken.estimators.schema import Schema
from graphken.features.nodes.encoding import Encoding
from graphken.persistence.codec import StateError


@dataclass(frozen=True, eq=False)
class Trained(Generic[Learned, Fit]):
    """All that was learned from the graph."""

    encoding: Encoding
    learned: Learned
    folds: Folds
    fits: list[Fit]

    def __post_init__(self) -> None:
        if len(self.fits) != self.folds.count:
            raise StateError("the fits do not follow the folds")


@dataclass(frozen=True, eq=False)
class NodeState(ClassifierState, Generic[Learned, Fit]):
    # These have an entry for each label, in the order of the graph's rows.
    labelled_ids: list[str]
    codes: Integers
    suggested: Mask

    schema: Schema
    size_plan: SizePlan | None  # if the user chose one
    trained: Trained[Learned, Fit] | None  # Without it, `predict` fits again.

    def __post_init__(self) -> None:
        if not len(self.labelled_ids) == len(self.codes) == len(self.suggested):
            raise StateError("the ids do not fit the labels")
        if not self.classes or not np.array_equal(np.unique(self.codes), range(len(self.classes))):
            raise StateError("the labels do not fit the classes")
        if self.trained is not None:
            folds = self.trained.folds
            if folds.class_count != len(self.classes) or not np.array_equal(folds.classes, self.codes):
                raise StateError("the folds do not follow the labels")

    @property
    def labels(self) -> Labels:
        return Labels(self.classes, self.codes, self.suggested)

    def rows_in(self, graph: Graph) -> np.ndarray:
        """The row of each labelled node, or -1 if it has left the graph."""
        return positions(pa.array(self.labelled_ids, pa.large_string()), graph.keys)

    def hiding_the_edges(self) -> Self:
        """Where links are features, each node gets a weight or a vector, and these tell who its neighbours are."""
        if self.trained is None or self.trained.encoding.links is None:
            return self
        return replace(self, trained=None)
