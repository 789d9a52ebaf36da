"""The default: features smoothed over edges to several depths, for the open-set scorer to weigh. No network."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from graphken.core import operators
from graphken.core.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.core.method import Output, State, TrainingLabels
from graphken.evidence import reach
from graphken.features.embedding import compact, reduced, unit
from graphken.features.nodes.walks import Stored, Walk, node_rows
from graphken.features.scaling import standardised
from graphken.kernels.propagate import multiplier
from graphken.methods import open_set
from graphken.methods.settings import Amount, Count, Share
from graphken.runtime import checkpoints, progress, sweeps

WALKED_COLUMNS = 3000  # what the walks from the labels cost in all, counted in columns of a wide product
LARGE, HUGE = 50_000, 500_000  # nodes


@dataclass(eq=False)
class Embedded:
    views: open_set.Views
    node_count: int
    neighbour_mean: reach.Step | None  # None where walks from the labels are not made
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

    takes_types: ClassVar[bool] = True
    applies_in_threads: ClassVar[bool] = True

    def bytes_per_node(self, features: int, subsets: int) -> int:
        return 2 * self.width * (7 + 4 * subsets)

    def fits_in_threads(self, prepared: Embedded) -> bool:
        return True

    def prepare(self, data: EncodedGraph, learned: State | None = None) -> Embedded:
        """A large graph smooths half as many columns, and a huge one a quarter, for half as many steps."""
        size = int(np.searchsorted([LARGE, HUGE], data.node_count))
        learned = learned or {"columns": self.width * 4 >> size, "huge": size == 2, "degree": {}, "blocks": {}}
        blocks, own = dict(data.blocks), replace(self, steps=-(-self.steps // 2)) if learned["huge"] else self
        if LINKS in blocks and ACTIVITY not in blocks:  # Beside rich features, degree only blurs the clusters.
            blocks["degree"] = standardised(np.log1p(np.diff(data.undirected.indptr))[:, None], learned["degree"])
        views: dict[str, dict[str, Any]] = defaultdict(dict)
        for name in progress.steps(list(blocks), "Embedding"):
            width = 12 if name == "degree" else learned["columns"]
            depths, before = own._deeper() if name == LINKS else own, learned["blocks"].get(name, {})
            compute = partial(depths._views, data, name, blocks[name], width, before)
            made = checkpoints.kept(compute, depths, name, blocks[name], width, before, data.undirected, data.subsets)
            learned["blocks"][name] = made["learned"]
            for view, points in made["views"].items():
                views[view][name] = Stored(points)
        if learned["huge"] or data.subsets:
            return Embedded(dict(views), len(data), None, learned)
        mean = operators.row_normalised(operators.with_loops(data.undirected))
        return Embedded(dict(views), len(data), multiplier(mean, WALKED_COLUMNS), learned)

    def fit(self, prepared: Embedded, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        clusterings = -(-self.clusterings // 3) if prepared.learned["huge"] else self.clusterings
        state = open_set.fit(prepared.views, "far", prepared.node_count, training_labels, rng, clusterings)
        if state["doubt"] > 0.1 and prepared.neighbour_mean:
            rows = rng.permutation(training_labels.rows)
            state |= {"rows": rows, "reach": reach.fit(prepared.neighbour_mean, prepared.node_count, rows)}
        return state

    def apply(self, state: State, prepared: Embedded, rows: np.ndarray) -> Output:
        output = open_set.apply(state, prepared.views, rows)
        if "reach" not in state or not prepared.neighbour_mean:
            return output
        if prepared.latest_reach is None or prepared.latest_reach[0] is not state:
            remote = reach.score(state["reach"], prepared.neighbour_mean, prepared.node_count, state["rows"])
            prepared.latest_reach = state, remote
        return output._replace(score=output.score + state["doubt"] * prepared.latest_reach[1][rows])

    def _deeper(self) -> "Auto":
        """Links describe a node's surroundings only, so they must travel further to describe its class."""
        return replace(self, near=self.far, far=1 - (1 - self.far) / 4, steps=self.steps * 5 // 2)

    def _views(self, data: EncodedGraph, name: str, block: Any, width: int, learned: State) -> State:
        own = plain = node_rows(data, name, block, lambda rows: reduced(rows, width, learned))
        if own.width > 2 * self.width:
            plain = Stored.of(lambda rows: unit(own[rows][:, : 2 * self.width]), len(data), own.width)
        views, around = {"own": plain}, learned.setdefault("around", len(own) > LARGE and LINKS not in data.blocks)
        for subset, adjacency in (data.subsets or {"all": data.undirected}).items():
            walk, suffix = Walk(adjacency, True, self.steps * own.width), f", by {subset}" * (subset != "all")
            found = self._smoothed(own, walk, len(data), around, learned.setdefault(subset, {}))
            views |= {view + suffix: points for view, points in found.items()}
        return {"views": {view: points.array for view, points in views.items()}, "learned": learned}

    def _smoothed(self, own: Stored, walk: Walk, count: int, around: bool, learned: State) -> dict[str, Stored]:
        """The first `count` nodes' features, smoothed to two depths and, if wanted, without the node's own."""
        if "steady" not in learned:
            sample = sweeps.sample_of(count, own.width)
            learned["steady"] = steady_axes(own[sample] - walk.means(own, sample))
        near, far = self._page_ranks(own, walk)
        forms: dict[str, Callable[[sweeps.Rows], np.ndarray]] = {
            "near, steady": lambda rows: near[rows] * walk.roots[rows] @ learned["steady"],
            "far, steady": lambda rows: far[rows] * walk.roots[rows] @ learned["steady"],
            "far": lambda rows: far[rows] * walk.roots[rows],
        }
        if around:  # With many neighbours, a node's own features are most of the noise that is left.
            forms["around"] = lambda rows: near[rows] * walk.roots[rows] - (1 - self.near) * own[rows]

        def points(name: str, rows: sweeps.Rows) -> np.ndarray:
            return compact(forms[name](rows), self.width, self.whitening, learned.setdefault(name, {}))

        return {name: Stored.of(partial(points, name), count, own.width) for name in forms}

    def _page_ranks(self, own: Stored, walk: Walk) -> tuple[Stored, Stored]:
        """Personalised PageRank at both depths from one walk, before the last scaling by the roots of the degrees."""
        start = walked = Stored.of(lambda rows: own[rows] / walk.roots[rows], len(own), own.width)
        totals = Stored.empty(len(own), own.width), Stored.empty(len(own), own.width)

        def add(hop: int, block: slice, means: np.ndarray) -> None:
            for total, keep in zip(totals, (self.near, self.far), strict=True):
                before = (1 - keep) * start[block] if hop == 1 else total[block]
                total[block] = before + keep**hop * (1 - keep if hop < self.steps else 1) * means

        for hop in progress.steps(range(1, self.steps + 1), "Smoothing"):
            walked = walk.step(walked, partial(add, hop), *(totals if hop == self.steps else ()))
        return totals


def steady_axes(differences: np.ndarray) -> np.ndarray:
    """A map that shrinks the directions in which nodes differ from their neighbours, and so stretches the others.

    This is linear discriminant analysis with edges in the place of labels.
    """
    variances, axes = np.linalg.eigh((differences.T @ differences).astype(float))
    return (axes / np.sqrt(variances.clip(0) / max(variances.mean(), 1e-6) + 0.1)).astype(np.float32)
