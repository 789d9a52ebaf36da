"""Ridge regression. It has a closed form, and so do its leave-one-out outputs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from graphken.arrays import Matrix, Vector

TABLE_PENALTIES = (1, 10, 100)  # for standardised columns
LARGEST_LEVERAGE = 0.999  # A row that alone decides its own fit would otherwise divide by zero.
SMALLEST_WEIGHT = 1e-9  # of the other rows, for the same reason when there are none


class RidgeFit(NamedTuple):
    coefficients: np.ndarray
    held_out: np.ndarray  # each row's outputs under the fit to all other rows


def ridge(
    features: np.ndarray, targets: np.ndarray, penalties: np.ndarray, repeats: np.ndarray | None = None
) -> list[RidgeFit]:
    """A fit for each penalty. Features and targets are centred, and a row counts as often as `repeats` says."""
    if repeats is None:
        weights = np.ones((len(targets), 1), np.float32)
        weighted = features
    else:
        weights = repeats[:, None]
        weighted = features * np.sqrt(weights)
    total = float(weights.sum())

    # One eigendecomposition serves all penalties.
    variances, axes = np.linalg.eigh((weighted.T @ weighted).astype(float))
    rotated = features @ axes.astype(np.float32)
    moments = rotated.T @ (weights * targets)
    squares = rotated**2
    others = (total - weights).clip(min=SMALLEST_WEIGHT)

    fits = []
    for penalty in penalties:
        shrinkage = (1 / (variances.clip(min=0) + penalty)).astype(np.float32)
        coefficients = moments * shrinkage[:, None]
        leverage = (weights * (squares @ shrinkage + 1 / total)[:, None]).clip(0, LARGEST_LEVERAGE)
        held_out = (rotated @ coefficients - leverage * targets) / (1 - leverage)
        # Leaving a row out moves the mean target against its class. New rows see no such shift, so it is undone.
        held_out = held_out + targets * weights / others
        fits.append(RidgeFit(axes @ coefficients, held_out))
    return fits


def class_targets(classes: np.ndarray) -> np.ndarray:
    one_hot = np.eye(classes.max() + 1, dtype=np.float32)[classes]
    return one_hot - one_hot.mean(axis=0)


def squared_errors(outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's squared error after the best common stretch, which calibration supplies later."""
    stretch = max(np.vdot(outputs, targets), 0) / max(np.vdot(outputs, outputs), 1e-12)
    return ((stretch * outputs - targets) ** 2).sum(axis=1)


def variance_explained(points: np.ndarray, classes: np.ndarray) -> float:
    """The share of the labels' variance that a linear fit explains, leaving one out at a time."""
    targets = class_targets(classes)
    if not targets.any():  # A single class has no variance to explain.
        return 0.0
    (fit,) = ridge(points - points.mean(axis=0), targets, penalties=np.ones(1))
    return share_explained(fit.held_out, targets)


def share_explained(outputs: np.ndarray, targets: np.ndarray) -> float:
    """The share of the targets' variance that centred outputs explain."""
    unexplained = squared_errors(outputs, targets).sum() / max(np.vdot(targets, targets), 1e-12)
    return float(max(0, 1 - unexplained))


@dataclass(frozen=True, eq=False)
class LinearRidge:
    """A linear fit to a table of numbers. The class is a `Learner`, and an instance its `Model`."""

    centre: Vector
    coefficients: Matrix  # columns x classes

    @classmethod
    def fit(cls, table: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> tuple[Self, np.ndarray]:
        centre = table.mean(axis=0)
        deviation = table.std(axis=0).clip(min=1e-6)
        targets = class_targets(classes)
        fits = ridge((table - centre) / deviation, targets, np.array(TABLE_PENALTIES))
        best = min(fits, key=lambda fit: squared_errors(fit.held_out, targets).sum())
        return cls(centre, (best.coefficients / deviation[:, None]).astype(np.float32)), best.held_out

    def outputs(self, table: np.ndarray) -> np.ndarray:
        return (table - self.centre) @ self.coefficients
