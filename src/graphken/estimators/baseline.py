"""What a practitioner would try first: logistic regression, with the distance to the nearest label as the score."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin_min

from graphken.core.graph import Graph
from graphken.core.graph_set import GraphSet
from graphken.core.labels import Labels
from graphken.features.graphs.blocks import features_of
from graphken.features.nodes.encoding import encode
from graphken.features.nodes.node_rows import plain_rows, reduced_rows
from graphken.features.nodes.walks import Walk
from graphken.features.scaling import RobustScaler
from graphken.runtime import sweeps

NODE_BLOCK_WIDTH = 256  # A sparse or wider block of node features is reduced to this many columns.
GRAPH_BLOCK_WIDTH = 64  # Each block of a whole graph's features is reduced to this many columns.
MOST_LABELS = 5000  # A sample of about this many stands for more, since each item is compared with every one.
INVERSE_PENALTY = 10  # scikit-learn's C. Its default suits standardised columns, and these rows are about 1 long.

PointsOf = Callable[[np.ndarray], np.ndarray]  # from items' rows to their features


class Answers(NamedTuple):
    probabilities: np.ndarray  # a column per class
    score: np.ndarray


def points_of(data: Graph | GraphSet) -> PointsOf:
    return _node_points(data) if isinstance(data, Graph) else _graph_points(data)


def answers(points: PointsOf, labels: Labels, rows: np.ndarray, rng: np.random.Generator) -> Answers:
    """Learn from the labels, and answer for `rows`."""
    training_rows = _training_rows(labels, rng)
    training_points = points(training_rows)
    probabilities_of = _classifier(training_points, labels.codes[training_rows])
    probabilities = np.empty((len(rows), len(labels.classes)))
    score = np.empty(len(rows))
    for block in sweeps.blocks(len(rows)):
        block_points = points(rows[block])
        probabilities[block] = probabilities_of(block_points)
        _, score[block] = pairwise_distances_argmin_min(block_points, training_points)
    return Answers(probabilities, score)


def _classifier(points: np.ndarray, classes: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    if not classes.any():  # There is one class.
        return lambda new_points: np.ones((len(new_points), 1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The user has no setting of the baseline to change.
        return LogisticRegression(C=INVERSE_PENALTY).fit(points, classes).predict_proba


def _training_rows(labels: Labels, rng: np.random.Generator) -> np.ndarray:
    """The same share of every class, and at least one label of each."""
    share = min(1, MOST_LABELS / np.count_nonzero(labels.codes >= 0))
    by_class = [np.flatnonzero(labels.codes == code) for code in range(len(labels.classes))]
    return np.concatenate([rng.choice(rows, int(np.ceil(share * len(rows))), replace=False) for rows in by_class])


def _node_points(graph: Graph) -> PointsOf:
    """A node's features, and their means over its neighbours."""
    encoded, _ = encode(graph)
    blocks = []
    for name, block in encoded.own_blocks.items():
        if sparse.issparse(block) or block.shape[1] > NODE_BLOCK_WIDTH:
            blocks.append(reduced_rows(encoded, name, block, NODE_BLOCK_WIDTH, None)[1])
        else:
            blocks.append(plain_rows(encoded, name, block))
    walk = Walk(encoded.undirected, loops=False, columns_in_all=sum(block.width for block in blocks))
    return lambda rows: np.hstack([block[rows] for block in blocks] + [walk.means(block, rows) for block in blocks])


def _graph_points(graphs: GraphSet) -> PointsOf:
    readable = graphs.readable
    features = features_of(graphs.readable_graphs(), GRAPH_BLOCK_WIDTH)
    measures = RobustScaler.fit(features.measures).transform(features.measures)
    points = np.hstack([*features.blocks.values(), measures])
    return lambda rows: points[np.searchsorted(readable, rows)]
