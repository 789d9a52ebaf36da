"""The answer: a table with a row per item, and a summary."""

import json
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from graphken.data.labels import UNKNOWN
from graphken.decide.flags import Decision
from graphken.decide.folds import Scored
from graphken.output import write_files

MOST_CLASSES_IN_FILE = 20
# What a spreadsheet would run. A lone name or number after a sign, such as @ada or -1.5e-3, runs nothing.
FORMULA = r"\s*(?:=|[-+@](?![\w.]*$|[\d.]+[eE][-+]\d+$))"


@dataclass(frozen=True, eq=False)
class Result:
    table: pd.DataFrame
    summary: dict[str, Any]

    def files(self) -> dict[str, bytes]:
        """The contents of `predictions.csv` and `summary.json`."""
        table = self.table
        if len(self.summary["classes"]) > MOST_CLASSES_IN_FILE:
            table = table.loc[:, ~table.columns.str.startswith("prob_")]
        table = table.apply(_for_spreadsheets)
        return {
            "predictions.csv": table.to_csv(index=False, lineterminator="\n").encode(),
            "summary.json": json.dumps(self.summary, indent=2, ensure_ascii=False, default=str).encode() + b"\n",
        }

    def write(self, folder: str | PathLike[str]) -> None:
        write_files(folder, self.files())

    def __repr__(self) -> str:
        return "\n".join(_sentences(self.summary))


def table_of(ids: pd.Series, given: np.ndarray, classes: list[Any], scored: Scored, decision: Decision) -> pd.DataFrame:
    closest = np.array(classes, object)[scored.probabilities.argmax(1)]
    prediction = np.where(pd.isna(given), np.where(decision.unknown, UNKNOWN, closest), given)
    return pd.DataFrame(
        {
            "id": ids.astype("str") if isinstance(ids.dtype, pd.ArrowDtype) and ids.dtype.kind == "U" else ids,
            "prediction": pd.Series(prediction, dtype=object),
            "unknown": decision.unknown,
            "closest": pd.Series(closest).infer_objects(),
            "confidence": scored.probabilities.max(1),
            "p_value": decision.p_value,
            "score": scored.score.astype(np.float32),
            "group": pd.Series(pd.NA, ids.index, "Int64"),
            "given": pd.Series(given, dtype=object),
            **{f"prob_{name}": column for name, column in zip(classes, scored.probabilities.T, strict=True)},
            "in_promise": decision.in_promise,
        }
    )


def _for_spreadsheets(column: pd.Series) -> pd.Series:
    if column.name in ("unknown", "in_promise"):
        return column.map({True: "true", False: "false"})
    if column.dtype.kind in "biuf":
        return column
    text = column.astype(object).map(str, na_action="ignore").fillna("").astype(object)
    return text.mask(text.str.match(FORMULA), "'" + text)


def _sentences(summary: dict[str, Any]) -> list[str]:
    flagged, chance = summary["flagged"], summary["expected_false_flags"]
    lines = [
        f"{summary['items']:,} nodes, {summary['labelled']:,} of them labelled in {len(summary['classes'])} classes.",
        f"Flagged {flagged:,} of {summary['unlabelled']:,} unlabelled nodes as unknown"
        + (f"; chance alone explains about {chance:,.0f} of those flags." if flagged else "."),
    ]
    if "fdr" in summary:
        lines.append(f"On average at most {summary['fdr'] * 100:g}% of flags are wrong.")
    elif (spread := summary.get("false_flags_range")) and spread[1]:
        lines.append(
            f"On average at most {summary['false_flags'] * 100:g}% of known nodes are flagged; "
            f"in one run with this many labels, {spread[0]:.1%} to {spread[1]:.1%}."
        )
    if "unknown_share" in summary:
        low, high = summary["unknown_share_range"]
        lines.append(f"Estimated unknown share: {summary['unknown_share']:.0%} ({low:.0%} to {high:.0%}).")
    return lines + [f"Note: {note}" for note in summary["notes"]]
