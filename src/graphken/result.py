"""The answer: a table with a row per item, and a summary."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphken.csv_text import as_csv
from graphken.data.graph_set import GraphSet
from graphken.data.labels import UNKNOWN
from graphken.decide.flags import Decision
from graphken.decide.folds import Scored
from graphken.output import write_files

MOST_CLASSES_IN_FILE = 20
EDGE_FILE = "edge_scores.csv"


@dataclass(frozen=True, eq=False)
class Result:
    table: pd.DataFrame
    summary: dict[str, Any]
    edges: pd.DataFrame | None = None  # scores of a graph's edges, or the weights that AAGOD gave to new graphs' edges

    def files(self) -> dict[str, bytes]:
        """The contents of `predictions.csv`, `summary.json` and, if edges were scored, `edge_scores.csv`."""
        table = self.table
        if len(self.summary.get("classes", ())) > MOST_CLASSES_IN_FILE:
            table = table.loc[:, ~table.columns.str.startswith("prob_")]
        return {
            "predictions.csv": as_csv(table),
            **({} if self.edges is None else {EDGE_FILE: as_csv(self.edges)}),
            "summary.json": json.dumps(self.summary, indent=2, ensure_ascii=False, default=str).encode() + b"\n",
        }

    def write(self, folder: str | PathLike[str], extra_files: Mapping[str, bytes] | None = None) -> list[str]:
        """Write the files into a folder, and return their names."""
        files, outdated = self.files() | dict(extra_files or {}), _holds_edge_scores(Path(folder))
        write_files(folder, files)
        if outdated and EDGE_FILE not in files:
            (Path(folder) / EDGE_FILE).unlink(missing_ok=True)
        return list(files)

    def __repr__(self) -> str:
        return "\n".join(_sentences(self.summary))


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


def _holds_edge_scores(folder: Path) -> bool:
    """Whether an earlier run of ours wrote the edge file there."""
    try:
        return json.loads((folder / "summary.json").read_bytes())["edge_scores"] is True
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _sentences(summary: dict[str, Any]) -> list[str]:
    flagged, chance, items = summary["flagged"], summary["expected_false_flags"], f"{summary['item']}s"
    if summary["job"] == "screen":
        read, judged = f"{summary['items']:,} new {items}, set against {summary['known']:,} known ones.", "new"
    else:
        labelled = f"{summary['labelled']:,} of them labelled in {len(summary['classes'])} classes"
        read, judged = f"{summary['items']:,} {items}, {labelled}.", "unlabelled"
    lines = [
        read,
        f"Flagged {flagged:,} of {summary[judged]:,} {judged} {items} as unknown"
        + (f"; chance alone explains about {chance:,.0f} of those flags." if flagged else "."),
    ]
    if "fdr" in summary:
        lines.append(f"On average at most {summary['fdr'] * 100:g}% of flags are wrong.")
    elif (spread := summary.get("false_flags_range")) and spread[1]:
        lines.append(
            f"On average at most {summary['false_flags'] * 100:g}% of known {items} are flagged; "
            f"in one run with {summary['calibration_items']:,} to calibrate, {spread[0]:.1%} to {spread[1]:.1%}."
        )
    if "unknown_share" in summary:
        low, high = summary["unknown_share_range"]
        lines.append(f"Estimated unknown share: {summary['unknown_share']:.0%} ({low:.0%} to {high:.0%}).")
    return lines + [f"Note: {note}" for note in summary["notes"]]
