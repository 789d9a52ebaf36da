"""Labels against the pool: where items are seldom labelled, their class is likely unknown.

Each kind here regresses "is labelled" on the items' features. Labels fall on every known class and on no other, so with
labels drawn at random this estimates the best possible score, and it improves with every label. `label_weights` make
up for labels that were not drawn so.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from graphken.arrays import Integers, Matrix, Vector
from graphken.core.method import TrainingLabels
from graphken.learners.parts import PARTS, parts_of

# A ridge penalty is this over the share of items that are labelled, since fewer labels are a noisier target.
# Both are for rows of unit length.
DENSE_PENALTY = 6
SPARSE_PENALTY = 15
CONJUGATE_STEPS = 8  # The penalty is so strong that these nearly solve the sparse problem.


@dataclass(frozen=True, eq=False)
class DenseLabelRate:
    centre: Vector
    coefficients: Vector
    inverse: Matrix  # of the penalised scatter matrix
    label_weights: Vector

    @classmethod
    def fit(cls, points: np.ndarray, labels: TrainingLabels, label_weights: np.ndarray) -> Self:
        centre = points.mean(axis=0)
        scatter = points.T @ points - len(points) * np.outer(centre, centre)
        penalty = DENSE_PENALTY * len(points) / len(labels.rows)
        inverse = np.linalg.inv(scatter.astype(float) + penalty * np.eye(len(centre))).astype(np.float32)
        coefficients = inverse @ (label_weights @ (points[labels.rows] - centre))
        return cls(centre, coefficients.astype(np.float32), inverse, label_weights)

    def score(self, points: np.ndarray) -> np.ndarray:
        return self.centre @ self.coefficients - points @ self.coefficients

    def held_out_scores(self, points: np.ndarray, labels: TrainingLabels) -> np.ndarray:
        labelled = points[labels.rows]
        centred = labelled - self.centre
        leverage = np.einsum("ij,ij->i", centred @ self.inverse, centred)
        return self.score(labelled) + leverage * self.label_weights


@dataclass(frozen=True, eq=False)
class SparseLabelRate:
    """The fit is linear in its targets, so it is the sum of a fit to each part of the labels."""

    coefficients: Matrix  # columns x parts
    offsets: Vector
    part: Integers  # of each label

    @classmethod
    def fit(
        cls, rows: sparse.csr_array, labels: TrainingLabels, rng: np.random.Generator, label_weights: np.ndarray
    ) -> Self:
        part = parts_of(labels.classes, rng)
        targets = np.zeros((rows.shape[0], PARTS), np.float32)
        targets[labels.rows, part] = label_weights
        penalty = SPARSE_PENALTY * rows.shape[0] / len(labels.rows)
        coefficients, offsets = _ridge_by_conjugate_gradients(rows, targets - targets.mean(axis=0), penalty)
        return cls(coefficients, offsets, part)

    def score(self, rows: sparse.csr_array) -> np.ndarray:
        return self.offsets.sum() - rows @ self.coefficients.sum(axis=1)

    def held_out_scores(self, rows: sparse.csr_array, labels: TrainingLabels) -> np.ndarray:
        by_part = self.offsets - rows[labels.rows] @ self.coefficients
        by_others = by_part.sum(axis=1) - by_part[np.arange(len(by_part)), self.part]
        return by_others * PARTS / (PARTS - 1)


def _ridge_by_conjugate_gradients(
    rows: sparse.csr_array, targets: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients for each column of centred targets, and their mean outputs. The rows are centred implicitly."""
    residuals = rows.T @ targets
    directions = residuals.copy()
    squares = np.square(residuals).sum(axis=0)
    coefficients = np.zeros_like(residuals)
    offsets = np.zeros(targets.shape[1], np.float32)
    for step_number in range(CONJUGATE_STEPS):
        outputs = rows @ directions
        mean_outputs = outputs.mean(axis=0)
        outputs -= mean_outputs
        curvature = np.square(outputs).sum(axis=0) + penalty * np.square(directions).sum(axis=0)
        step = squares / curvature.clip(min=1e-20)
        coefficients += step * directions
        offsets += step * mean_outputs
        if step_number == CONJUGATE_STEPS - 1:
            break
        residuals -= step * (rows.T @ outputs + penalty * directions)
        previous_squares = squares
        squares = np.square(residuals).sum(axis=0)
        directions = residuals + squares / previous_squares.clip(min=1e-20) * directions
    return coefficients, offsets
