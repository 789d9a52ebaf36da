"""The default: features smoothed over edges to several depths, for the open-set scorer to weigh. No network."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphken import progress
from graphken.data import operators
from graphken.data.encoded import ACTIVITY, EncodedGraph
from graphken.data.scaling import standardised
from graphken.kernels.propagate import multiplier
from graphken.method import Output, State, TrainingLabels
from graphken.scores import open_set
from graphken.scores.embedding import axes_of, centred, reduced, unit
from graphken.settings import Amount, Count, Share

LARGE = 50_000  # nodes; a larger graph smooths half as many columns


class Embedded(NamedTuple):
    views: open_set.Views
    node_count: int
    learned: State


@dataclass(frozen=True)
class Auto:
    near: Share = 0.6  # the weight of the neighbours against the node itself, in each step
    far: Share = 0.85
    steps: Count = 10
    width: Count = 64
    whitening: Amount = 0.3
    clusterings: Count = 12

    def prepare(self, data: EncodedGraph, learned: State | None = None) -> Embedded:
        learned = learned or {"columns": self.width * (4 if len(data) <= LARGE else 2), "degree": {}, "blocks": {}}
        adjacency, blocks = data.undirected, dict(data.blocks)
        if ACTIVITY not in blocks:
            blocks["degree"] = standardised(np.log1p(np.diff(adjacency.indptr))[:, None], learned["degree"])
        looped = operators.with_loops(adjacency)
        graph = operators.row_normalised(looped), operators.symmetrically_normalised(looped)
        views: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for name in progress.steps(list(blocks), "Embedding"):
            block_learned = learned["blocks"].setdefault(name, {})
            own = reduced(blocks[name], 12 if name == "degree" else learned["columns"], block_learned)
            views["own"][name] = unit(own[:, : 2 * self.width])
            for view, points in self._smoothed(own, *graph, block_learned):
                views[view][name] = self._compact(points, block_learned.setdefault(view, {}))
        return Embedded(dict(views), len(data), learned)

    def fit(self, prepared: Embedded, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        return open_set.fit(prepared.views, prepared.node_count, training_labels, rng, self.clusterings)

    def apply(self, state: State, prepared: Embedded, rows: np.ndarray) -> Output:
        return open_set.apply(state, prepared.views, rows)

    def _smoothed(
        self, own: np.ndarray, mean: sparse.csr_array, symmetric: sparse.csr_array, learned: State
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Personalised PageRank of the features, at two depths from one walk."""
        step = multiplier(symmetric, self.steps * own.shape[1])
        if "steady" not in learned:
            learned["steady"] = steady_axes(own - multiplier(mean, own.shape[1])(own))
        walked, near, far = own, (1 - self.near) * own, (1 - self.far) * own
        for hop in range(1, self.steps + 1):
            walked = step(walked)
            for total, keep in ((near, self.near), (far, self.far)):
                total += keep**hop * (1 - keep if hop < self.steps else 1) * walked
        yield "near, steady", near @ learned["steady"]
        yield "far, steady", far @ learned["steady"]
        yield "far", far

    def _compact(self, points: np.ndarray, learned: State) -> np.ndarray:
        """Fewer columns, partly whitened, so that the largest communities do not hide the differences of the rest."""
        points = centred(points, learned, "centre")
        if "axes" not in learned:
            learned["mean"] = points.mean(0, dtype=float).astype(np.float32)
            covariance = points.T @ points / len(points) - np.outer(learned["mean"], learned["mean"])
            learned["axes"] = axes_of(covariance, self.width, self.whitening)
        return unit(points @ learned["axes"] - learned["mean"] @ learned["axes"])


def steady_axes(differences: np.ndarray) -> np.ndarray:
    """A map that shrinks the directions in which nodes differ from their neighbours, and so stretches the others.

    This is linear discriminant analysis with edges in the place of labels.
    """
    variances, axes = np.linalg.eigh((differences.T @ differences).astype(float))
    return (axes / np.sqrt(variances.clip(0) / max(variances.mean(), 1e-6) + 0.1)).astype(np.float32)
