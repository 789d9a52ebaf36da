"""Split a fit's labels into parts, so that each label can be scored by the others."""

import numpy as np

PARTS = 4  # Each costs a fit, and a fit without one still sees three quarters of the labels.


def parts_of(classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A part for each label, with every class spread evenly."""
    part = np.empty(len(classes), int)
    part[np.lexsort((rng.random(len(classes)), classes))] = np.arange(len(classes)) % PARTS
    return part
