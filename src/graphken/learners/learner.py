"""The seam between a default and its classifiers."""

from typing import Any, Protocol

import numpy as np


class Model(Protocol):
    """A fitted classifier. It is learned state, and so a frozen dataclass."""

    def outputs(self, features: Any) -> np.ndarray:
        """A column per class, higher for a likelier one. `Probabilities` calibrates them."""


class Learner(Protocol):
    def fit(self, features: Any, classes: np.ndarray, rng: np.random.Generator) -> tuple[Model, np.ndarray]:
        """The model, and each labelled item's outputs under a fit that did not see it."""
