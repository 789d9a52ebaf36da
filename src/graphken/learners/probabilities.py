"""Calibrated class probabilities from a classifier's outputs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import softmax

from graphken.arrays import Vector

NEWTON_STEPS = 25
LONGEST_STEP = 3  # in sharpness; the likelihood is flat where every label is predicted rightly
SHARPNESS_RANGE = (0.1, 60)

CLEAR_SHIFT = 2.5  # standard errors by which the pool's class mix must differ from the labels'
EM_STEPS = 30
LABELS_MIX_KEPT = 0.03  # in each step, so that no class is wiped out
TRUSTED_FROM = 0.25  # the share of the classes' variance that a classifier must explain for its mix to count in full


@dataclass(frozen=True, eq=False)
class Probabilities:
    """Temperature scaling, with a bias for each class."""

    sharpness: float
    bias: Vector

    @classmethod
    def fit(cls, held_out: np.ndarray, classes: np.ndarray) -> Self:
        """By maximum likelihood, on outputs that did not see their own label."""
        counts = np.bincount(classes)
        # Platt's softened targets, so that labels which are all predicted rightly do not lead to certainty.
        softening = 1 / (len(classes) + 1)
        targets = np.eye(len(counts))[classes] * (1 - softening) + softening / len(counts)

        fitted = cls(sharpness=1.0, bias=np.log(counts / counts.sum()))
        for _ in range(NEWTON_STEPS):
            probabilities = fitted.transform(held_out)
            expected = (probabilities * held_out).sum(axis=1)
            slope = np.vdot(targets - probabilities, held_out)
            curvature = (probabilities * held_out**2).sum() - expected @ expected
            step = np.clip(slope / (curvature + 1e-6), -LONGEST_STEP, LONGEST_STEP)
            fitted = fitted._with_sharpness(np.clip(fitted.sharpness + step, *SHARPNESS_RANGE), held_out, targets)

        # A sharpness that may be luck is shrunk.
        squared_z_score = fitted.sharpness**2 * curvature
        return fitted._with_sharpness(fitted.sharpness * squared_z_score / (1 + squared_z_score), held_out, targets)

    def transform(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs * self.sharpness + self.bias, axis=1).astype(np.float32)

    def adapted(self, held_out: np.ndarray, pool: np.ndarray, known: np.ndarray) -> Self | None:
        """Moved from the labels' class mix to the pool's by EM (Saerens et al., 2002), or None if they may be alike.

        `known` weighs each item of the pool by how likely it is to be of a known class.
        """
        of_labels = self.transform(held_out)
        of_pool = self.transform(pool)
        labels_mix = of_labels.mean(axis=0)
        weights = known / max(known.sum(), 1e-9)
        standard_error = of_labels.std(axis=0) * np.sqrt(1 / len(of_labels) + weights @ weights)
        shift = np.abs(weights @ of_pool - labels_mix)
        if not len(pool) or (shift <= CLEAR_SHIFT * standard_error).all():
            return None

        mix = labels_mix
        for _ in range(EM_STEPS):
            ratio = (mix / labels_mix).astype(np.float32)
            gradient = (weights / (of_pool @ ratio)) @ of_pool
            mix = (1 - LABELS_MIX_KEPT) * ratio * gradient + LABELS_MIX_KEPT * labels_mix

        # A weak classifier says little about the mix, and EM then runs to an extreme.
        explained = of_labels.var(axis=0).sum() / (labels_mix @ (1 - labels_mix))
        trust = min(1, explained / TRUSTED_FROM)
        return replace(self, bias=self.bias + trust * np.log(mix / labels_mix))

    def _with_sharpness(self, sharpness: float, held_out: np.ndarray, targets: np.ndarray) -> Self:
        """The biases follow, so that each class keeps its share of the labels."""
        sharpened = replace(self, sharpness=float(sharpness))
        predicted = sharpened.transform(held_out).sum(axis=0).clip(min=1e-9)
        return replace(sharpened, bias=self.bias + np.log(targets.sum(axis=0) / predicted))
