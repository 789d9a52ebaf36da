"""What kind of feature each column is, or why it is not used."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken import sweeps, workspace
from graphken.data.graph import Graph, NodeSet
from graphken.data.markers import LabelSample, marks_the_labelled
from graphken.data.words import words_of

WIDE = 32  # From this many columns on, mostly-zero counts are a bag of words rather than measurements.
FEW_LEVELS = 16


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


def kind_of(column: pd.Series, declared_text: bool = False) -> str:
    if column.dtype.kind == "f":
        named_id = re.search(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$", str(column.name))
        return "not used: another id" if named_id and column.is_unique else _number_kind(column.to_numpy())
    values = column.dropna()
    if values.empty:
        return "not used: empty"
    if values.nunique() == 1 and len(values) == len(column):
        return "not used: the same in every row"
    if declared_text or column.dtype.kind == "M":
        return "text" if declared_text else "date"
    sample = values.iloc[:: max(1, len(values) // 2000)]
    distinct, words = values.nunique(), len(words_of(sample)[1]) / len(sample)
    if distinct > 0.9 * len(values) and (sample.str.count(r"[\s,;|]").mean() < 0.5 and words < 6):
        return "not used: another id"
    return "text" if words > 1.5 and distinct > (FEW_LEVELS * 4 if words >= 3 else len(values) / 2) else "category"


def _number_kind(values: np.ndarray) -> str:
    missing = np.isnan(values)
    given = values[~missing] if missing.any() else values
    if not len(given):
        return "not used: empty"
    low, high = given.min(), given.max()
    if low == high and len(given) == len(values):
        return "not used: the same in every row"
    if high - low == len(given) - 1 > 20 and np.array_equal(np.sort(given), low + np.arange(len(given))):
        return "not used: another id"
    mostly_zero = np.count_nonzero(given) < len(given) / 2
    return "count" if low == 0 and (mostly_zero or ((given == 0) | (given == 1)).all()) else "number"
