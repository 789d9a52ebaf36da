"""Real data that needs no download: scikit-learn's handwritten digits, each linked to those most like it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.neighbors import kneighbors_graph

NAMES = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"], object)
KNOWN_DIGITS = 7
LABELS_PER_DIGIT = 30
NEIGHBOURS = 8


class Demo(NamedTuple):
    nodes: pd.DataFrame
    edges: pd.DataFrame
    truth: pd.DataFrame


def digits() -> Demo:
    """Seven, eight and nine are never labelled."""
    pixels, digit = load_digits(return_X_y=True)
    ids = np.array([f"image-{number:04}" for number in range(1, len(digit) + 1)])
    rng = np.random.default_rng(0)
    labels = np.full(len(digit), None)
    for known in range(KNOWN_DIGITS):
        labels[rng.choice(np.flatnonzero(digit == known), LABELS_PER_DIGIT, replace=False)] = NAMES[known]
    sources, targets = kneighbors_graph(pixels, NEIGHBOURS).nonzero()
    columns = {f"pixel_{place}": values.astype(int) for place, values in enumerate(pixels.T)}
    return Demo(
        pd.DataFrame({"id": ids, "label": labels, **columns}),
        pd.DataFrame({"source": ids[sources], "target": ids[targets]}),
        pd.DataFrame({"id": ids, "label": NAMES[digit]}),
    )
