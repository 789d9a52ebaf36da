"""Encoders trained on one part of a set of graphs and then frozen, as the AAGOD paper's are."""

import numpy as np
import pandas as pd

from benchmarks.data import graph_sets, pairs
from graphken.core.method import TrainingLabels
from graphken.methods.screen import encoders
from graphken.methods.screen.plain import Plain


def classes_of(part):
    """Tox21 has twelve assays, and a molecule's class here is whether any of them is positive."""
    if part.name != "Tox21":
        return pairs.load(part.name).labels.codes[part.rows]
    assays = pd.read_csv(graph_sets.path_of("Tox21")).filter(regex="^[NS]R-")
    return (assays == 1).any(axis=1).to_numpy()[part.rows].astype(int)


def frozen(kind, part, training, rng):
    classes = classes_of(part).clip(0)
    labels = TrainingLabels(np.arange(len(classes)), classes, classes.max() + 1)
    return encoders.trained(kind, training.graphs.sizes, training.take, labels, Plain.encoder_steps, rng)
