"""What kind of feature each column is, or why it is not used."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.column_kinds import kind_of
from graphken.core.graph import Graph, NodeSet
from graphken.features.nodes.markers import LabelSample, marks_the_labelled
from graphken.runtime import sweeps, workspace

WIDE = 32  # From this many columns on, mostly-zero counts are a bag of words rather than measurements.


def plan(graph: Graph) -> dict[str, Any]:
    sample = LabelSample.of(graph.labels)
    on_edges = {} if graph.typed else {name: kind_of(column) for name, column in graph.edges.columns.items()}
    return {
        "types": {
            kind: _node_plan(own, sample if own is graph.nodes else None) for kind, own in graph.node_sets.items()
        },
        "edges": {name: "amount" if kind in ("number", "count") else kind for name, kind in on_edges.items()},
        "directed": graph.directed,
        "weighted": graph.weighted,
        "learned": {},
    }


def _node_plan(nodes: NodeSet, sample: LabelSample | None) -> dict[str, Any]:
    kinds = {}
    for name, column in nodes.columns.items():
        kinds[name] = kind_of(column, name in nodes.text_columns)
        _release(column)
    if sum(kind == "count" for kind in kinds.values()) < WIDE:
        kinds = {name: "number" if kind == "count" else kind for name, kind in kinds.items()}
    for name, kind in kinds.items():
        if sample and kind != "count" and not kind.startswith("not used"):
            if marks_the_labelled(nodes.columns[name], sample):
                kinds[name] = "not used: it shows who is labelled"
            _release(nodes.columns[name])
    matrix = None if nodes.matrix is None else {"width": nodes.matrix.shape[1], "counts": _holds_counts(nodes.matrix)}
    return {"columns": kinds, "matrix": matrix, "learned": {}}


def _release(column: pd.Series) -> None:
    if column.dtype.kind == "f":
        workspace.release(column.to_numpy())


def _holds_counts(matrix: Any) -> bool:
    matrix = matrix if sparse.issparse(matrix) else workspace.read(matrix, sweeps.sample_of(*matrix.shape))
    filled = matrix.count_nonzero() if sparse.issparse(matrix) else np.count_nonzero(matrix)
    share = filled / np.prod(matrix.shape, dtype=float)
    return bool(matrix.shape[1] >= WIDE and share < (0.5 if matrix.min() >= 0 else 0.1))
