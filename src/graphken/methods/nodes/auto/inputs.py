"""The nodes in each form that a classifier or a kind of evidence reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from graphken.arrays import Matrix
from graphken.core.method import TrainingLabels
from graphken.core.size_plan import SizePlan
from graphken.evidence.reach import Links
from graphken.features.nodes.stored import Stored
from graphken.features.nodes.unreduced import NeighbourClasses
from graphken.methods.sampling import sample
from graphken.methods.view_weights import Views, ViewWeights, join

LABELS_TO_WEIGH_VIEWS = 2000
MANY_LABELS = 1000  # From here on the labels tell the best views reliably, and clusters add little to them.
MOST_NEIGHBOUR_CLASSES = 20  # With more classes their columns would crowd out the nodes' own.


@dataclass(frozen=True, eq=False)
class Prepared:
    """What all folds share."""

    item_count: int
    plan: SizePlan
    views: Views
    sparse_rows: sparse.csr_array | None
    measures: Stored | None
    neighbour_classes: NeighbourClasses | None
    links: Links | None  # None where walks from the labels are not made


@dataclass(frozen=True, eq=False)
class Forms:
    """What one fold's labels decide about the inputs."""

    weights: ViewWeights
    neighbour_classes: Matrix | None  # for all nodes

    @classmethod
    def fit(cls, prepared: Prepared, labels: TrainingLabels, rng: np.random.Generator) -> Self:
        pool = np.delete(np.arange(prepared.item_count), labels.rows)
        rows, drawn = sample(pool, labels, LABELS_TO_WEIGH_VIEWS, rng)
        if labels.class_count > 1:
            weights = ViewWeights.fit(prepared.views, rows[drawn.rows], drawn.classes)
        else:  # There are no classes to predict, so a view counts by how well it tells the labels from the pool.
            is_labelled = np.arange(len(rows)) < len(drawn.rows)
            weights = ViewWeights.fit(prepared.views, rows, is_labelled.astype(int))
        if len(labels.rows) >= MANY_LABELS:
            weights = _best_views(weights, prepared.plan.views_with_many_labels)

        neighbour_classes = None
        if prepared.neighbour_classes is not None and 1 < labels.class_count <= MOST_NEIGHBOUR_CLASSES:
            neighbour_classes = prepared.neighbour_classes.transform(*labels)
        return cls(weights, neighbour_classes)


def _best_views(weights: ViewWeights, count: int) -> ViewWeights:
    best = sorted(weights.views, key=weights.views.__getitem__, reverse=True)[:count]
    total = sum(weights.views[name] for name in best)
    return replace(weights, views={name: weights.views[name] / total for name in best})


@dataclass(frozen=True, eq=False)
class Inputs:
    """Some nodes. A form is made when it is first read, and is None if the graph has nothing for it."""

    prepared: Prepared
    forms: Forms
    rows: np.ndarray

    @cached_property
    def views(self) -> dict[str, np.ndarray]:
        weights = self.forms.weights
        return {name: weights.points(self.prepared.views, name, self.rows) for name in weights.views}

    @cached_property
    def points(self) -> np.ndarray:
        """The views side by side."""
        return join(self.views, self.forms.weights.views)

    @property
    def best_view(self) -> np.ndarray:
        return self.views[self.forms.weights.best]

    @cached_property
    def sparse_rows(self) -> sparse.csr_array | None:
        return None if self.prepared.sparse_rows is None else self.prepared.sparse_rows[self.rows]

    @cached_property
    def measures(self) -> np.ndarray | None:
        return None if self.prepared.measures is None else self.prepared.measures[self.rows]

    @cached_property
    def table(self) -> np.ndarray | None:
        """The measures, with the classes of each node's labelled neighbours."""
        if self.forms.neighbour_classes is None:
            return self.measures
        parts = [self.measures, self.forms.neighbour_classes[self.rows]]
        return np.hstack([part for part in parts if part is not None])
