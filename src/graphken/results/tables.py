"""The table with a row per item, for each job."""

from typing import Any

import numpy as np
import pandas as pd

from graphken.calibrate.decision import Decision
from graphken.calibrate.driver import Scored
from graphken.core.graph_set import GraphSet
from graphken.core.labels import UNKNOWN


def classifier_table(
    ids: pd.Series, given: np.ndarray, classes: list[Any], scored: Scored, decision: Decision
) -> pd.DataFrame:
    """`given` holds each item's label, or None. The groups are filled in later."""
    closest = scored.probabilities.argmax(axis=1)
    prediction = np.array(classes, object)[closest]
    prediction[decision.unknown] = UNKNOWN
    is_labelled = pd.notna(given)
    prediction[is_labelled] = given[is_labelled]
    verdicts = pd.DataFrame(
        {
            "id": as_ids(ids),
            "prediction": pd.Series(prediction, dtype=object),
            "unknown": decision.unknown,
            "closest": pd.Series(classes, dtype=object).infer_objects().take(closest).reset_index(drop=True),
            "confidence": scored.probabilities[np.arange(len(closest)), closest],
            "p_value": decision.p_value,
            "score": scored.score.astype(np.float32),
            "group": pd.Series(pd.NA, ids.index, "Int64"),
            "given": pd.Series(given, dtype=object),
        }
    )
    probabilities = pd.DataFrame(scored.probabilities, columns=[f"prob_{name}" for name in classes], copy=False)
    return pd.concat([verdicts, probabilities], axis=1).assign(in_promise=decision.in_promise)


def screening_table(
    ids: Any, score: np.ndarray, decision: Decision, nearest: Any, similarity: np.ndarray
) -> pd.DataFrame:
    """`nearest` holds the id of each item's nearest known one. The groups are filled in later."""
    return pd.DataFrame(
        {
            "id": ids,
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
    """Text ids get pandas' usual type, however they were read."""
    is_arrow_text = isinstance(ids.dtype, pd.ArrowDtype) and ids.dtype.kind == "U"
    return ids.astype("str") if is_arrow_text else ids


def with_unreadable(table: pd.DataFrame, graphs: GraphSet) -> pd.DataFrame:
    """A table of the readable graphs, with a row added for each of the others that says why it is blank."""
    boolean_columns = table.columns[table.dtypes == np.dtype(bool)]
    if graphs.problems:
        # Blanks would turn whole-number classes and ids into floats.
        table = table.astype(dict.fromkeys(table.columns.intersection(["closest", "nearest"]), object))
        table = table.set_axis(graphs.readable).reindex(range(len(graphs)))
    columns = {"id": as_ids(graphs.ids)}
    columns |= {name: table[name].eq(True) for name in boolean_columns}
    if graphs.smiles is not None:
        columns["smiles"] = graphs.smiles
    columns["problem"] = pd.Series({row: f"unreadable: {why}" for row, why in graphs.problems.items()}, dtype="str")
    return table.assign(**columns)
