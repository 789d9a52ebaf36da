"""Views of a block of features: the node's own, and smoothed over the edges by personalised PageRank."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from graphken.core.encoded import EncodedGraph
from graphken.features.blockwise import transformed
from graphken.features.embedding import Compaction, unit
from graphken.features.nodes.node_rows import reduced_rows
from graphken.features.nodes.stored import Stored, as_kept
from graphken.features.nodes.walks import Walk
from graphken.runtime import progress, sweeps

OWN = "own"
FAR = "far"
AROUND = "around"
ALL_RELATIONS = "all"

OWN_WIDTHS = 2  # The own view is this many times as wide as a smoothed one, since its noise is not averaged away.
STEADY_RIDGE = 0.1  # of the mean variance, so that no direction is stretched without bound

# How much further links travel than other features.
LINKS_RESTART_DIVISOR = 4
LINKS_STEP_FACTOR = 2.5


@dataclass(frozen=True)
class Depths:
    """`near` and `far` weigh the neighbours against the node itself, in each step."""

    near: float
    far: float
    steps: int

    def for_links(self) -> Self:
        """Links describe a node's surroundings only, so they must travel further to describe its class."""
        far = 1 - (1 - self.far) / LINKS_RESTART_DIVISOR
        return replace(self, near=self.far, far=far, steps=int(self.steps * LINKS_STEP_FACTOR))


@dataclass(frozen=True)
class ViewSettings:
    depths: Depths
    smoothed_columns: int  # A block is reduced to these before it is smoothed,
    width: int  # and each smoothed view to these afterwards.
    whitening: float
    around: bool  # whether to add a view without the node's own features


def views_of(data: EncodedGraph, name: str, block: Any, settings: ViewSettings) -> dict[str, np.ndarray]:
    """By view: a unit row for each node to classify, as `Stored` keeps them."""
    _, features = reduced_rows(data, name, block, settings.smoothed_columns, learned=None)
    points = {OWN: _leading_columns(features, OWN_WIDTHS * settings.width, len(data)).array}
    for subset, adjacency in (data.subsets or {ALL_RELATIONS: data.undirected}).items():
        walk = Walk(adjacency, loops=True, columns_in_all=settings.depths.steps * features.width)
        suffix = "" if subset == ALL_RELATIONS else f", by {subset}"
        points |= {view + suffix: rows for view, rows in _smoothed(features, walk, len(data), settings).items()}
    return points


def _leading_columns(features: Stored, width: int, count: int) -> Stored:
    if features.width <= width:
        return features
    return Stored.of(lambda rows: unit(features[rows][:, :width]), count, features.width, features.half)


def _smoothed(features: Stored, walk: Walk, count: int, settings: ViewSettings) -> dict[str, np.ndarray]:
    """The views of the first `count` nodes."""
    sample = sweeps.sample_of(count, features.width)
    steady = steady_axes(features[sample] - walk.means(features, sample))
    near, far = _page_ranks(features, walk, settings.depths)
    views: dict[str, Callable[[sweeps.Rows], np.ndarray]] = {
        "near, steady": lambda rows: near[rows] * walk.roots[rows] @ steady,
        "far, steady": lambda rows: far[rows] * walk.roots[rows] @ steady,
        FAR: lambda rows: far[rows] * walk.roots[rows],
    }
    if settings.around:  # With many neighbours, a node's own features are most of the noise that is left.
        views[AROUND] = lambda rows: near[rows] * walk.roots[rows] - (1 - settings.depths.near) * features[rows]

    compact = partial(Compaction.fit_transform, width=settings.width, whitening=settings.whitening)
    keep = partial(as_kept, half=features.half)
    return {view: transformed(rows, (count, features.width), compact, None, keep)[1] for view, rows in views.items()}


def _page_ranks(features: Stored, walk: Walk, depths: Depths) -> tuple[Stored, Stored]:
    """Personalised PageRank at both depths from one walk, before the last scaling by the roots of the degrees."""
    start = Stored.of(lambda rows: features[rows] / walk.roots[rows], len(features), features.width, features.half)
    near = Stored.empty(len(features), features.width, features.half)
    far = Stored.empty(len(features), features.width, features.half)

    def add(hop: int, block: slice, means: np.ndarray) -> None:
        for total, damping in ((near, depths.near), (far, depths.far)):
            so_far = (1 - damping) * start[block] if hop == 1 else total[block]
            stopping = 1 if hop == depths.steps else 1 - damping  # Every walk that is left stops at the last hop.
            total[block] = so_far + damping**hop * stopping * means

    walked = start
    for hop in progress.steps(range(1, depths.steps + 1), "Smoothing"):
        finished = (near, far) if hop == depths.steps else ()
        walked = walk.step(walked, partial(add, hop), *finished)
    return near, far


def steady_axes(differences: np.ndarray) -> np.ndarray:
    """A map that shrinks the directions in which nodes differ from their neighbours, and so stretches the others.

    This is linear discriminant analysis with edges in the place of labels.
    """
    variances, axes = np.linalg.eigh((differences.T @ differences).astype(float))
    relative = variances.clip(min=0) / max(variances.mean(), 1e-6)
    return (axes / np.sqrt(relative + STEADY_RIDGE)).astype(np.float32)
