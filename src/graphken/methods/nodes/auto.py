"""The default: features smoothed over edges to several depths, for the open-set scorer to weigh. No network."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from graphken.core import operators
from graphken.core.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.core.method import BaseMethod, Output, TrainingLabels
from graphken.evidence.reach import Links, Reach
from graphken.features.nodes.stored import Stored
from graphken.features.nodes.views import FAR, BlockViews, Depths, ViewMaker, ViewSettings, apply_views, fit_views
from graphken.features.scaling import RobustScaler
from graphken.kernels.propagate import multiplier
from graphken.methods.open_set import OpenSet
from graphken.methods.settings import Amount, Count, Share
from graphken.methods.view_weights import Views
from graphken.runtime import checkpoints, progress

DEGREE = "degree"
DEGREE_COLUMNS = 12  # The Fourier features of one number have few components that matter.
WALKED_COLUMNS = 3000  # what the walks from the labels cost in all, counted in columns of a wide product

DOUBT_WORTH_WALKS = 0.1  # With less, the clusters are clear and the walks would hardly count.
IMPORTANCE_PER_ADVANTAGE = 2
LARGEST_ADVANTAGE_COUNTED = 0.2

# The matrices of `width` columns that a node has at once, for the check on disk space.
WORKING_MATRICES = 7
VIEWS_PER_SUBSET = 4


@dataclass(frozen=True, eq=False)
class NodeViews:
    """What is learned without labels."""

    degree: RobustScaler | None  # if the degree is a block of its own
    makers: dict[str, ViewMaker]  # by block


@dataclass(frozen=True, eq=False)
class WeightedReach:
    """It counts as far as labels do reach each other better than they reach the pool."""

    reach: Reach
    weight: float

    @classmethod
    def fit(cls, links: Links, labels: TrainingLabels, rng: np.random.Generator) -> Self:
        reach = Reach.fit(links, labels, rng)
        importance = IMPORTANCE_PER_ADVANTAGE * min(reach.advantage(links), LARGEST_ADVANTAGE_COUNTED)
        return cls(reach, float(importance / max(reach.score(links).std(), 1e-6)))

    def score(self, links: Links) -> np.ndarray:
        return self.weight * self.reach.score(links)


@dataclass(frozen=True, eq=False)
class AutoFit:
    open_set: OpenSet
    reach: WeightedReach | None


class ReachScores(NamedTuple):
    of: WeightedReach
    scores: np.ndarray


@dataclass(eq=False)
class Embedded:
    views: Views
    item_count: int
    links: Links | None  # None where walks from the labels are not made
    clusterings: int
    learned: NodeViews
    _latest: ReachScores | None = field(default=None, init=False)

    def reach_scores(self, reach: WeightedReach, links: Links) -> np.ndarray:
        """A walk scores all nodes at once, so the last one is kept for the next block of rows."""
        if self._latest is None or self._latest.of is not reach:
            self._latest = ReachScores(reach, reach.score(links))
        return self._latest.scores


@dataclass(frozen=True)
class Auto(BaseMethod[NodeViews, AutoFit]):
    near: Share = 0.6  # the weight of the neighbours against the node itself, in each step
    far: Share = 0.85
    steps: Count = 10
    width: Count = 64  # of a smoothed view
    whitening: Amount = 0.3
    clusterings: Count = 12

    learned_type = NodeViews
    fit_type = AutoFit
    learns_from_pool = True
    takes_one_class = True
    takes_types = True
    applies_in_threads = True

    def prepare(self, data: EncodedGraph, learned: NodeViews | None = None) -> Embedded:
        blocks = dict(data.blocks)
        degree = _degree_scaler(data) if learned is None else learned.degree
        if degree is not None:
            blocks[DEGREE] = degree.transform(_log_degrees(data))

        makers = {}
        views: dict[str, dict[str, Stored]] = defaultdict(dict)
        for name in progress.steps(list(blocks), "Embedding"):
            if learned is None:
                made = _checkpointed(fit_views, data, name, blocks[name], self._view_settings(data, name))
            else:
                made = _checkpointed(apply_views, data, name, blocks[name], learned.makers[name])
            makers[name] = made.maker
            for view, points in made.points.items():
                views[view][name] = Stored(points)

        clusterings = math.ceil(self.clusterings / data.plan.clustering_divisor)
        return Embedded(dict(views), len(data), _links(data), clusterings, NodeViews(degree, makers))

    def fit(self, prepared: Embedded, training_labels: TrainingLabels, rng: np.random.Generator) -> AutoFit:
        open_set = OpenSet.fit(prepared.views, FAR, prepared.item_count, training_labels, rng, prepared.clusterings)
        if prepared.links is None or open_set.doubt <= DOUBT_WORTH_WALKS:
            return AutoFit(open_set, reach=None)
        return AutoFit(open_set, WeightedReach.fit(prepared.links, training_labels, rng))

    def apply(self, state: AutoFit, prepared: Embedded, rows: np.ndarray) -> Output:
        output = state.open_set.apply(prepared.views, rows)
        if state.reach is None or prepared.links is None:
            return output
        remoteness = prepared.reach_scores(state.reach, prepared.links)[rows]
        return output._replace(score=output.score + state.open_set.doubt * remoteness)

    def learned_in(self, prepared: Embedded) -> NodeViews:
        return prepared.learned

    def chosen(self, state: AutoFit) -> dict[str, Any]:
        return state.open_set.chosen

    def renumbered(self, state: AutoFit, new_rows: Callable[[np.ndarray], np.ndarray]) -> AutoFit:
        if state.reach is None:
            return state
        reach = replace(state.reach.reach, rows=new_rows(state.reach.reach.rows))
        return replace(state, reach=replace(state.reach, reach=reach))

    def fits_in_threads(self, prepared: Embedded) -> bool:
        return True

    def bytes_per_node(self, features: int, subsets: int) -> int:
        return np.dtype(np.float16).itemsize * self.width * (WORKING_MATRICES + VIEWS_PER_SUBSET * subsets)

    def _view_settings(self, data: EncodedGraph, block: str) -> ViewSettings:
        depths = Depths(self.near, self.far, math.ceil(self.steps / data.plan.step_divisor))
        return ViewSettings(
            depths=depths.for_links() if block == LINKS else depths,
            smoothed_columns=DEGREE_COLUMNS if block == DEGREE else self.width * data.plan.widths_smoothed,
            width=self.width,
            whitening=self.whitening,
            around=data.plan.neighbours_view and LINKS not in data.blocks,
        )


def _checkpointed(make: Callable[..., BlockViews], data: EncodedGraph, name: str, block: Any, how: Any) -> BlockViews:
    made_from = (name, block, how, data.undirected, data.subsets, data.plan)
    return checkpoints.kept(partial(make, data, name, block, how), *made_from, state_type=BlockViews)


def _degree_scaler(data: EncodedGraph) -> RobustScaler | None:
    """Beside rich features the degree only blurs the clusters, and the edges' activity holds it already."""
    if LINKS not in data.blocks or ACTIVITY in data.blocks:
        return None
    return RobustScaler.fit(_log_degrees(data))


def _log_degrees(data: EncodedGraph) -> np.ndarray:
    return np.log1p(np.diff(data.undirected.indptr))[:, None]


def _links(data: EncodedGraph) -> Links | None:
    if data.subsets or not data.plan.walks_from_labels:
        return None
    neighbour_mean = operators.row_normalised(operators.with_loops(data.undirected))
    return Links(multiplier(neighbour_mean, WALKED_COLUMNS), len(data))
