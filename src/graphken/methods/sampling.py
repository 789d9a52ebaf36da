"""The sample of items that one fold's fit learns from."""

import numpy as np

from graphken.core.method import TrainingLabels

SAMPLE = 20_000  # items of the pool that a fit learns from, and about as many labels
LABELS_KEPT_PER_CLASS = 50  # beyond its share of the sample, so that a small class is not thinned


def sample(
    pool: np.ndarray, labels: TrainingLabels, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, TrainingLabels]:
    """The rows that a fit learns from, labelled ones first, and the labels numbered by their places among them.

    Held-out labels are part of the pool like any item.
    """
    chance_by_class = most / len(labels.rows) + LABELS_KEPT_PER_CLASS / np.bincount(labels.classes)
    kept = rng.random(len(labels.rows)) < chance_by_class[labels.classes]
    if len(pool) > most:
        pool = np.sort(rng.choice(pool, most, replace=False))
    renumbered = TrainingLabels(np.arange(kept.sum()), labels.classes[kept], labels.class_count)
    return np.concatenate([labels.rows[kept], pool]), renumbered
