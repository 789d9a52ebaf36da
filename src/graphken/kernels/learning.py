"""The inner loops of two learners: a linear SVM's solver, and the descent through decision trees."""

import numba
import numpy as np

from graphken.kernels.launch import OUTER


@numba.njit(fastmath=True, **OUTER)
def svm_descent(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    classes: np.ndarray,
    order: np.ndarray,
    penalty: float,
    offset: float,
    weights: np.ndarray,
    duals: np.ndarray,
) -> None:
    """Dual coordinate descent on the squared hinge loss (Hsieh et al., ICML 2008), for all classes at once.

    It visits the sparse rows in `order`, and updates `weights` (columns x classes) and `duals` (rows x classes).
    """
    class_count = weights.shape[1]
    outputs = np.empty(class_count, np.float32)
    for row in order:
        curvature = penalty
        for number in range(class_count):
            outputs[number] = offset
        for entry in range(starts[row], starts[row + 1]):
            value = values[entry]
            column_weights = weights[columns[entry]]
            curvature += value * value
            for number in range(class_count):
                outputs[number] += value * column_weights[number]
        for number in range(class_count):
            sign = 1.0 if number == classes[row] else -1.0
            dual = duals[row, number]
            slope = sign * outputs[number] - 1 + penalty * dual
            step = max(-dual, -slope / curvature)
            if step == 0:  # The row lies beyond this class's margin, as most do.
                continue
            duals[row, number] = dual + step
            for entry in range(starts[row], starts[row + 1]):
                weights[columns[entry], number] += step * sign * values[entry]


@numba.njit(**OUTER)
def descend(
    table: np.ndarray,
    roots: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill `leaves` (rows x trees) with the node at which each row ends. A leaf has a negative column."""
    for tree in range(len(roots)):
        for row in range(len(table)):
            node = roots[tree]
            while columns[node] >= 0:
                node = children[node, int(table[row, columns[node]] > thresholds[node])]
            leaves[row, tree] = node
