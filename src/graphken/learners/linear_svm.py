"""A linear support vector machine on sparse rows, with each class set against the rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from graphken.arrays import Integers, Matrix
from graphken.learners.parts import PARTS, parts_of

PENALTY = 0.15  # For rows of unit length. It is 1 / (2 C) in the usual notation.
OFFSET = -0.5  # in the place of an intercept: a row that shares nothing with a class is outside it
PASSES = 6  # over the labels; the classes are settled long before the weights are
PASSES_AVERAGED = 4  # the last ones; where classes overlap, the weights swing with the last rows seen


@dataclass(frozen=True, eq=False)
class LinearSVM:
    """The class is a `Learner`, and an instance its `Model`."""

    columns: Integers  # those that some label has; the others have no weight
    weights: Matrix  # those columns x classes

    @classmethod
    def fit(cls, rows: sparse.csr_array, classes: np.ndarray, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        columns = np.flatnonzero(np.bincount(rows.indices))
        rows = rows[:, columns]
        part = parts_of(classes, rng)
        held_out = np.empty((len(classes), classes.max() + 1), np.float32)
        for number in range(PARTS):
            weights = _solved(rows, classes, np.flatnonzero(part != number), rng)
            held_out[part == number] = rows[part == number] @ weights + OFFSET
        return cls(columns, _solved(rows, classes, np.arange(len(classes)), rng)), held_out

    def outputs(self, rows: sparse.csr_array) -> np.ndarray:
        """Margins: 1 or more for a sure member of a class, and -1 or less for a sure outsider."""
        return rows[:, self.columns] @ self.weights + np.float32(OFFSET)


def _solved(rows: sparse.csr_array, classes: np.ndarray, seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    from graphken.kernels.learning import svm_descent

    weights = np.zeros((rows.shape[1], classes.max() + 1), np.float32)
    duals = np.zeros((len(classes), weights.shape[1]), np.float32)
    # One set of types, so that the kernel is compiled once.
    arrays = (rows.indptr.astype(np.int64), rows.indices.astype(np.int32, copy=False), rows.data)
    total = np.zeros_like(weights)
    for number in range(PASSES):
        svm_descent(*arrays, classes.astype(np.int64), rng.permutation(seen), PENALTY, OFFSET, weights, duals)
        if number >= PASSES - PASSES_AVERAGED:
            total += weights
    return total / PASSES_AVERAGED
