"""The default scorer, on arrays: it weighs several views of the items, then classifies and scores them.

Two kinds of evidence make the score. Unknown items that are common form clusters without labels. Rare ones form
no cluster, but lie far from the known classes. The second counts for more the fewer unknowns the first finds.
"""

from collections.abc import Mapping

import numpy as np

from graphken.core.method import Output, State, TrainingLabels
from graphken.evidence import mixture
from graphken.features.embedding import unit
from graphken.learners import kernel_ridge, probabilities
from graphken.methods import view_weights
from graphken.methods.view_weights import Views

SAMPLE = 20_000
FREE_CLUSTERS = (1, 2, 3, 4)  # per known class
RARE, COMMON = 0.08, 0.2  # shares of the pool in clusters without labels


def fit(
    views: Views,
    plain: str,
    item_count: int,
    labels: TrainingLabels,
    rng: np.random.Generator,
    clusterings: int,
    repeats: np.ndarray | None = None,
) -> State:
    """`plain` names a view that is not stretched to bring out clusters, for when clusters say little.

    `repeats` says how many items of the pool each one stands for, which counts in the pool's class mix.
    """
    rows, labels = sample(np.delete(np.arange(item_count), labels.rows), labels, SAMPLE, rng)
    weights = view_weights.fit(views, rows[labels.rows], labels.classes)
    points, joined = view_weights.points(weights, views, rows)
    mixtures = {
        name: _mixtures(points[name], labels, round(clusterings * share), rng)
        for name, share in weights["views"].items()
    }
    evidence, from_clusters = _cluster_scores(mixtures, points)
    known = np.exp(-2 * evidence)  # The square of the chance, so that doubtful items count for little.

    classifier, held_out = kernel_ridge.fit(joined[labels.rows], labels.classes, rng)
    outputs, pool = kernel_ridge.outputs(classifier, joined), slice(len(labels.rows), None)
    calibrated = probabilities.fit(held_out, labels.classes)
    closest = probabilities.apply(calibrated, outputs).argmax(1)
    closest[labels.rows] = labels.classes
    best = max(weights["explained"], key=weights["explained"].get)
    plain = plain if weights["explained"][plain] >= weights["explained"][best] / 2 else best
    plain_points = view_weights.view(weights, views, plain, rows)
    state: State = {
        "plain": plain,
        "doubt": float(max(0, 1 - evidence.std())),  # near 0 where clusters part known from unknown sharply
        "weights": weights,
        "mixtures": mixtures,
        "classifier": classifier,
        "probabilities": probabilities.adapted(
            calibrated, held_out, outputs[pool], (known if repeats is None else known * repeats[rows])[pool]
        ),
        "pool_means": unit(mixture.sums_by(closest, joined, labels.class_count, known)),
        "label_means": unit(mixture.sums_by(labels.classes, plain_points[labels.rows], labels.class_count)),
    }

    share = float(1 - np.exp(-evidence).mean())
    # Finding no such clusters shows that unknowns are rare only if classes do form clusters, and the pool lies
    # as near to the labels as they lie to each other.
    seen = max(share, (share + _share_far_from_labels(plain_points, labels)) * 0.75)
    for_rare = float(np.interp(seen, [RARE, COMMON], [0.3, 0.005]) * min(1, weights["explained"][best] / 0.5) ** 2)
    spread = _distances(state, joined, plain_points, outputs, from_clusters).std(1).clip(1e-6)
    state["distance_weights"] = np.array([for_rare, for_rare, for_rare, 0.2 * state["doubt"]]) / spread
    state["chosen"] = view_weights.described(weights) | {
        "label_variance_explained": round(weights["explained"][best], 2),
        "share_in_unlabelled_clusters": round(share, 3),
        "evidence": "distance" if for_rare > 0.2 else "clusters" if state["doubt"] < 0.5 else "clusters and distance",
        "adapted_to_class_mix": state["probabilities"] is not calibrated,
    }
    return state


def apply(state: State, views: Views, rows: np.ndarray) -> Output:
    points, joined = view_weights.points(state["weights"], views, rows)
    outputs = kernel_ridge.outputs(state["classifier"], joined)
    evidence, from_clusters = _cluster_scores(state["mixtures"], points)
    plain = view_weights.view(state["weights"], views, state["plain"], rows)
    score = evidence + state["distance_weights"] @ _distances(state, joined, plain, outputs, from_clusters)
    return Output(probabilities.apply(state["probabilities"], outputs), score, joined)


def sample(
    pool: np.ndarray, labels: TrainingLabels, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, TrainingLabels]:
    """The rows that a fit learns from, labelled ones first. Held-out labels are part of the pool like any item."""
    chance = most / len(labels.rows) + 50 / np.bincount(labels.classes)
    kept = rng.random(len(labels.rows)) < chance[labels.classes]
    pool = np.sort(rng.choice(pool, most, replace=False)) if len(pool) > most else pool
    sampled = TrainingLabels(np.arange(kept.sum()), labels.classes[kept], labels.class_count)
    return np.concatenate([labels.rows[kept], pool]), sampled


def _mixtures(points: np.ndarray, labels: TrainingLabels, count: int, rng: np.random.Generator) -> list[State]:
    """Clusterings of several sizes, since nobody knows how many unknown classes there are."""
    multiples = np.resize(rng.permutation(FREE_CLUSTERS), max(count, 1))
    sizes = np.minimum(multiples * min(labels.class_count, 32), len(points) // 10)
    return [mixture.fit(points, labels, int(free), rng) for free in sizes]


def _share_far_from_labels(points: np.ndarray, labels: TrainingLabels) -> float:
    """A rough estimate of the unknown share, from how labels rank in the pool by nearness to their class mean."""
    own, count = points[labels.rows], len(labels.rows)
    sums = mixture.sums_by(labels.classes, own, labels.class_count)
    similarity, ranks = unit(sums) @ points.T, []
    similarity[labels.classes, labels.rows] = np.einsum("ij,ij->i", own, unit(sums[labels.classes] - own))
    closest, nearness = similarity.argmax(0), similarity.max(0)
    for name in np.unique(closest[count:]):
        around = np.sort(nearness[count:][closest[count:] == name])
        ranks.extend(np.searchsorted(around, nearness[:count][closest[:count] == name]) / len(around))
    # An unknown item ranks below a label about 85 times in 100, and a known one 50.
    return float((np.mean(ranks) - 0.5) / 0.35) if ranks else 0.0


def _cluster_scores(mixtures: Mapping[str, list[State]], points: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.mean([mixture.scores(fit, points[name]) for name, fits in mixtures.items() for fit in fits], axis=0)


def _distances(
    state: State, joined: np.ndarray, plain: np.ndarray, outputs: np.ndarray, from_clusters: np.ndarray
) -> np.ndarray:
    """From the known clusters, the pool's class means, the classifier's claim, and the labels' class means."""
    pool, labelled = (state["pool_means"] @ joined.T).max(0), (state["label_means"] @ plain.T).max(0)
    return np.array([from_clusters, -pool, -outputs.max(1), -labelled])
