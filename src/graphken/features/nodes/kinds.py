"""What kind of feature each column of a graph's tables is, or why it is not used."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.column_kinds import kind_of
from graphken.core.graph import NodeSet, Relation
from graphken.features.nodes.markers import LabelSample, marks_the_labelled
from graphken.runtime import sweeps, workspace

WIDE = 32  # From this many columns on, mostly-zero counts are a bag of words rather than measurements.

# The share of filled cells under which a wide matrix is taken for counts.
COUNTS_FILLED = 0.5
SIGNED_COUNTS_FILLED = 0.1  # Negative values are counts only if a hashing vectoriser made them.

ON_EDGES = {"number": "amount", "count": "amount", "text": "not used: text on edges"}

Kinds = dict[str, str]  # by column


def is_used(kind: str) -> bool:
    return not kind.startswith("not used")


def node_column_kinds(nodes: NodeSet, sample: LabelSample | None) -> Kinds:
    """With a `sample`, a column that gives away who is labelled is not used."""
    kinds = {}
    for name, column in nodes.columns.items():
        kinds[name] = kind_of(column, name in nodes.text_columns)
        _release(column)
    if sum(kind == "count" for kind in kinds.values()) < WIDE:
        kinds = {name: "number" if kind == "count" else kind for name, kind in kinds.items()}
    if sample is None:
        return kinds
    for name, kind in kinds.items():
        if is_used(kind) and kind != "count":
            if marks_the_labelled(nodes.columns[name], sample):
                kinds[name] = "not used: it shows who is labelled"
            _release(nodes.columns[name])
    return kinds


def edge_column_kinds(edges: Relation) -> Kinds:
    kinds = {name: kind_of(column) for name, column in edges.columns.items()}
    return {name: ON_EDGES.get(kind, kind) for name, kind in kinds.items()}


def holds_counts(matrix: Any) -> bool:
    if sparse.issparse(matrix):
        filled = matrix.count_nonzero()
    else:
        matrix = workspace.read(matrix, sweeps.sample_of(*matrix.shape))
        filled = np.count_nonzero(matrix)
    share_filled = filled / np.prod(matrix.shape, dtype=float)
    limit = COUNTS_FILLED if matrix.min() >= 0 else SIGNED_COUNTS_FILLED
    return bool(matrix.shape[1] >= WIDE and share_filled < limit)


def _release(column: pd.Series) -> None:
    if column.dtype.kind == "f":
        workspace.release(column.to_numpy())
