"""The seam between the default and its classifier."""

from typing import Protocol

import numpy as np


class Model(Protocol):
    """A fitted classifier. It is learned state, and so a frozen dataclass."""

    def outputs(self, points: np.ndarray) -> np.ndarray:
        """A column per class, higher for a likelier one. `Probabilities` calibrates them."""


class Learner(Protocol):
    def fit(self, points: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> tuple[Model, np.ndarray]:
        """The model, and each labelled point's outputs under a fit that did not see it."""
