"""How the labels were drawn, which matters when they are compared with the pool.

People label at random, or about as many of each class. In the second case a large class looks unlabelled.
"""

import numpy as np
from scipy import sparse

# Equal numbers per class put labels somewhat near each other too, so the bar is high.
CLUMPED_RATIO = 3
CLUMPED_EXCESS = 0.1  # as a share of a label's neighbours


def look_random(classes: np.ndarray, pool_mix: np.ndarray) -> bool:
    """Whether the labels' counts are likelier under the pool's class mix than under equal shares.

    `pool_mix` holds each class's size among the pool's likely known items.
    """
    shares = (pool_mix + 1) / (pool_mix + 1).sum()
    return bool(np.log(shares[classes] * len(shares)).sum() > 0)


def class_weights(classes: np.ndarray, pool_mix: np.ndarray) -> np.ndarray:
    """A weight for each label, of mean 1, with which the labels have the pool's class mix."""
    weights = ((pool_mix + 1) / np.bincount(classes))[classes]
    return (weights / weights.mean()).astype(np.float32)


def look_clumped(rows: np.ndarray, neighbour_mean: sparse.csr_array) -> bool:
    """Whether labels link to each other far more than other nodes link to them, as when people follow a lead."""
    is_labelled = np.zeros(neighbour_mean.shape[0], bool)
    is_labelled[rows] = True
    labelled_around = neighbour_mean @ is_labelled.astype(np.float32)
    if is_labelled.all():
        return False
    by_chance = labelled_around[~is_labelled].mean()
    return bool(labelled_around[is_labelled].mean() > CLUMPED_RATIO * by_chance + CLUMPED_EXCESS)
