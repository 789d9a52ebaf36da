"""The table with a row per item, for each job."""

from typing import Any

import numpy as np
import pandas as pd

from graphken.calibrate.flags import Decision
from graphken.calibrate.folds import Scored
from graphken.core.graph_set import GraphSet
from graphken.core.labels import UNKNOWN


def table_of(ids: pd.Series, given: np.ndarray, classes: list[Any], scored: Scored, decision: Decision) -> pd.DataFrame:
    best = scored.probabilities.argmax(1)
    prediction = np.where(
        pd.isna(given), np.array([*classes, UNKNOWN], object)[np.where(decision.unknown, -1, best)], given
    )
    first = {
        "id": as_ids(ids),
        "prediction": pd.Series(prediction, dtype=object),
        "unknown": decision.unknown,
        "closest": pd.Series(classes, dtype=object).infer_objects().take(best).reset_index(drop=True),
        "confidence": scored.probabilities[np.arange(len(best)), best],
        "p_value": decision.p_value,
        "score": scored.score.astype(np.float32),
        "group": pd.Series(pd.NA, ids.index, "Int64"),
        "given": pd.Series(given, dtype=object),
    }
    chances = pd.DataFrame(scored.probabilities, columns=[f"prob_{name}" for name in classes], copy=False)
    return pd.concat([pd.DataFrame(first), chances], axis=1).assign(in_promise=decision.in_promise)


def screening_table(score: np.ndarray, decision: Decision, nearest: Any, similarity: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "id": None,
            "prediction": pd.Series(np.where(decision.unknown, UNKNOWN, "known"), dtype=object),
            "unknown": decision.unknown,
            "p_value": decision.p_value,
            "score": score.astype(np.float32),
            "group": pd.Series(pd.NA, range(len(score)), "Int64"),
            "nearest": nearest,
            "similarity": similarity.astype(np.float32),
        }
    )


def as_ids(ids: pd.Series) -> pd.Series:
    return ids.astype("str") if isinstance(ids.dtype, pd.ArrowDtype) and ids.dtype.kind == "U" else ids


def with_unreadable(table: pd.DataFrame, graphs: GraphSet) -> pd.DataFrame:
    """A table of the readable graphs, with a row added for each of the others that says why it is blank."""
    marks = table.columns[table.dtypes == np.dtype(bool)]
    if graphs.problems:
        table = table.astype(dict.fromkeys(table.columns.intersection(["closest", "nearest"]), object))
        table = table.set_axis(graphs.readable).reindex(range(len(graphs)))
    problems = pd.Series({row: f"unreadable: {why}" for row, why in graphs.problems.items()}, dtype="str")
    smiles = {} if graphs.smiles is None else {"smiles": graphs.smiles}
    return table.assign(
        id=as_ids(graphs.ids), **{name: table[name].eq(True) for name in marks}, **smiles, problem=problems
    )
