"""The settings, and the three steps."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from graphken.core import operators
from graphken.core.encoded import ACTIVITY, LINKS, EncodedGraph
from graphken.core.method import BaseMethod, Output, TrainingLabels
from graphken.evidence.clusters import UnlabelledClusters
from graphken.evidence.label_weights import look_clumped
from graphken.evidence.reach import Links
from graphken.features.nodes.stored import Stored
from graphken.features.nodes.unreduced import NeighbourClasses, measures, sparse_rows
from graphken.features.nodes.views import Depths, ViewSettings, views_of
from graphken.features.scaling import RobustScaler
from graphken.kernels.propagate import multiplier
from graphken.learners.parts import PARTS
from graphken.methods.nodes.auto.classifier import Classes, Classifier
from graphken.methods.nodes.auto.inputs import MANY_LABELS, Forms, Inputs, Prepared
from graphken.methods.nodes.auto.novelty import Novelty, Training
from graphken.methods.sampling import SAMPLE, sample
from graphken.methods.settings import Amount, Count, Share
from graphken.methods.view_weights import Views, rounded
from graphken.runtime import checkpoints, progress

DEGREE = "degree"
DEGREE_COLUMNS = 12  # The Fourier features of one number have few components that matter.
WALKED_COLUMNS = 1000  # what the walks from the labels cost in all, counted in columns of a wide product

# With many labels, clusters add little to the other evidence and get less time.
CLUSTERINGS_DIVISOR = 3
CLUSTERED_POOL = 8000

TRIAL_SHARE = 1 / 6  # of the clusterings are made first
WORTH_MORE = 0.01  # If their score varies less than this, every cluster has its labels and the rest are not made.

# The matrices of `width` columns that a node has at once, for the check on disk space.
WORKING_MATRICES = 9
VIEWS_PER_SUBSET = 4


@dataclass(frozen=True, eq=False)
class AutoFit:
    forms: Forms
    classifier: Classifier | None  # None with a single class
    novelty: Novelty
    chosen: dict[str, Any]  # for the summary


@dataclass(frozen=True)
class Auto(BaseMethod[None, AutoFit]):
    near: Share = 0.6  # the weight of the neighbours against the node itself, in each step
    far: Share = 0.85
    steps: Count = 10
    width: Count = 64  # of a smoothed view
    whitening: Amount = 0.3
    clusterings: Count = 12
    trees: Count = 48

    fit_type = type(None)  # It is fitted again in `predict`, so no fit is saved.
    learns_from_pool = True
    takes_one_class = True
    takes_types = True
    applies_in_threads = True

    def prepare(self, data: EncodedGraph, learned: None = None) -> Prepared:
        walks = data.plan.walks_from_labels and not data.subsets
        return Prepared(
            item_count=len(data),
            plan=data.plan,
            views=self._views(data),
            sparse_rows=sparse_rows(data),
            measures=measures(data),
            neighbour_classes=NeighbourClasses(data) if data.plan.unreduced_neighbours else None,
            links=_links(data) if walks else None,
        )

    def fit(self, prepared: Prepared, training_labels: TrainingLabels, rng: np.random.Generator) -> AutoFit:
        forms = Forms.fit(prepared, training_labels, rng)
        unlabelled = np.delete(np.arange(prepared.item_count), training_labels.rows)
        rows, labels = sample(unlabelled, training_labels, SAMPLE, rng)
        inputs = Inputs(prepared, forms, rows)
        trees_per_part = math.ceil(self.trees / PARTS / prepared.plan.clustering_divisor)
        clusters, surprise = self._clusters(inputs, labels, rng)
        classes = None
        if labels.class_count > 1:
            classes = Classes.fit(inputs, labels, rng, trees_per_part, surprise)
        neighbours = prepared.neighbour_classes
        clumped = neighbours is not None and look_clumped(training_labels.rows, neighbours.mean)
        novelty = Novelty.fit(Training(inputs, labels, clusters, surprise, classes, trees_per_part, clumped), rng)

        chosen: dict[str, Any] = {
            "views": rounded(forms.weights.views),
            "features": rounded(forms.weights.block_shares()),
        }
        if classes is not None:
            chosen["classifiers"] = rounded(classes.classifier.blend.shares)
            chosen["label_variance_explained"] = round(max(classes.explained.values()), 2)
            chosen["adapted_to_class_mix"] = classes.adapted
        chosen["labels_linked_to_each_other"] = clumped
        chosen["evidence"] = rounded(novelty.shares)
        return AutoFit(forms, None if classes is None else classes.classifier, novelty, chosen)

    def apply(self, state: AutoFit, prepared: Prepared, rows: np.ndarray) -> Output:
        inputs = Inputs(prepared, state.forms, rows)
        if state.classifier is None:
            return Output(np.ones((len(rows), 1), np.float32), state.novelty.score(inputs, {}), inputs.points)
        outputs = state.classifier.outputs(inputs, also=state.novelty.weights.names)
        return Output(state.classifier.probabilities_from(outputs), state.novelty.score(inputs, outputs), inputs.points)

    def chosen(self, state: AutoFit) -> dict[str, Any]:
        return state.chosen

    def fits_in_threads(self, prepared: Prepared) -> bool:
        return True

    def bytes_per_node(self, features: int, subsets: int) -> int:
        return np.dtype(np.float16).itemsize * self.width * (WORKING_MATRICES + VIEWS_PER_SUBSET * subsets)

    def _clusters(
        self, inputs: Inputs, labels: TrainingLabels, rng: np.random.Generator
    ) -> tuple[UnlabelledClusters, np.ndarray]:
        """The evidence, and its score for the sample."""
        clusterings = self.clusterings / inputs.prepared.plan.clustering_divisor
        views = inputs.views
        if len(labels.rows) >= MANY_LABELS:
            clusterings = min(clusterings, self.clusterings / CLUSTERINGS_DIVISOR)
            pool = rng.permutation(np.arange(len(labels.rows), len(inputs.rows)))[:CLUSTERED_POOL]
            views = {name: points[np.append(labels.rows, pool)] for name, points in views.items()}
        weights = inputs.forms.weights

        trial = UnlabelledClusters.fit(views, labels, rng, {weights.best: math.ceil(TRIAL_SHARE * clusterings)})
        surprise = trial.score(inputs.views)
        if surprise.std() < WORTH_MORE:
            return trial, surprise
        counts = {name: max(round(clusterings * weight), 1) for name, weight in weights.views.items()}
        counts[weights.best] = max(counts[weights.best] - len(trial.clusterings[weights.best]), 0)
        clusters = UnlabelledClusters.fit(views, labels, rng, counts).joined_with(trial)
        return clusters, clusters.score(inputs.views)

    def _views(self, data: EncodedGraph) -> Views:
        blocks = dict(data.blocks)
        # Beside rich features the degree only blurs the clusters, and the edges' activity holds it already.
        if LINKS in blocks and ACTIVITY not in blocks:
            log_degrees = np.log1p(np.diff(data.undirected.indptr))[:, None]
            blocks[DEGREE] = RobustScaler.fit(log_degrees).transform(log_degrees)

        views: dict[str, dict[str, Stored]] = defaultdict(dict)
        for name in progress.steps(list(blocks), "Embedding"):
            settings = self._view_settings(data, name)
            made_from = (name, blocks[name], settings, data.undirected, data.subsets, data.plan)
            made = checkpoints.kept(partial(views_of, data, name, blocks[name], settings), *made_from)
            for view, points in made.items():
                views[view][name] = Stored(points)
        return dict(views)

    def _view_settings(self, data: EncodedGraph, block: str) -> ViewSettings:
        depths = Depths(self.near, self.far, math.ceil(self.steps / data.plan.step_divisor))
        return ViewSettings(
            depths=depths.for_links() if block == LINKS else depths,
            smoothed_columns=DEGREE_COLUMNS if block == DEGREE else self.width * data.plan.widths_smoothed,
            width=self.width,
            whitening=self.whitening,
            around=data.plan.neighbours_view and LINKS not in data.blocks,
        )


def _links(data: EncodedGraph) -> Links:
    neighbour_mean = operators.row_normalised(operators.with_loops(data.undirected))
    return Links(multiplier(neighbour_mean, WALKED_COLUMNS), len(data))
