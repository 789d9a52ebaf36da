"""The default: features smoothed over edges to several depths, for the open-set scorer to weigh. No network."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphken import progress
from graphken.data import operators
from graphken.data.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.data.scaling import standardised
from graphken.kernels.propagate import multiplier
from graphken.method import Output, State, TrainingLabels
from graphken.scores import open_set, reach
from graphken.scores.embedding import compact, reduced, unit
from graphken.settings import Amount, Count, Share

WALKED_COLUMNS = 3000  # what the walks from the labels cost in all, counted in columns of a wide product
LARGE = 50_000  # nodes; a larger graph smooths half as many columns


@dataclass(eq=False)
class Embedded:
    views: open_set.Views
    node_count: int
    neighbour_mean: reach.Step
    learned: State
    latest_reach: tuple[State, np.ndarray] | None = None  # found for all nodes at once, and cut into blocks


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
        if LINKS in blocks and ACTIVITY not in blocks:  # Beside rich features, degree only blurs the clusters.
            blocks["degree"] = standardised(np.log1p(np.diff(adjacency.indptr))[:, None], learned["degree"])
        looped = operators.with_loops(adjacency)
        graph = operators.row_normalised(looped), operators.symmetrically_normalised(looped)
        views: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for name in progress.steps(list(blocks), "Embedding"):
            block_learned = learned["blocks"].setdefault(name, {})
            own = reduced(blocks[name], 12 if name == "degree" else learned["columns"], block_learned)
            views["own"][name] = unit(own[:, : 2 * self.width])
            depths = self._deeper() if name == LINKS else self
            for view, points in depths._smoothed(own, *graph, block_learned):
                views[view][name] = compact(points, self.width, self.whitening, block_learned.setdefault(view, {}))
        return Embedded(dict(views), len(data), multiplier(graph[0], WALKED_COLUMNS), learned)

    def fit(self, prepared: Embedded, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        state = open_set.fit(prepared.views, "far", prepared.node_count, training_labels, rng, self.clusterings)
        if state["doubt"] > 0.1:
            rows = rng.permutation(training_labels.rows)
            state |= {"rows": rows, "reach": reach.fit(prepared.neighbour_mean, prepared.node_count, rows)}
        return state

    def apply(self, state: State, prepared: Embedded, rows: np.ndarray) -> Output:
        output = open_set.apply(state, prepared.views, rows)
        if "reach" not in state:
            return output
        if prepared.latest_reach is None or prepared.latest_reach[0] is not state:
            remote = reach.score(state["reach"], prepared.neighbour_mean, prepared.node_count, state["rows"])
            prepared.latest_reach = state, remote
        return output._replace(score=output.score + state["doubt"] * prepared.latest_reach[1][rows])

    def _deeper(self) -> "Auto":
        """Links describe a node's surroundings only, so they must travel further to describe its class."""
        return replace(self, near=self.far, far=1 - (1 - self.far) / 4, steps=self.steps * 5 // 2)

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


def steady_axes(differences: np.ndarray) -> np.ndarray:
    """A map that shrinks the directions in which nodes differ from their neighbours, and so stretches the others.

    This is linear discriminant analysis with edges in the place of labels.
    """
    variances, axes = np.linalg.eigh((differences.T @ differences).astype(float))
    return (axes / np.sqrt(variances.clip(0) / max(variances.mean(), 1e-6) + 0.1)).astype(np.float32)
