"""The answer: a table with a row per item, a summary, and what to make of them."""

import html
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from graphken.core.cells import as_text, positions
from graphken.errors import InputError
from graphken.io.tables.csv_text import as_csv
from graphken.results import output, wording
from graphken.results.explain.findings import Findings
from graphken.results.explain.subject import Subject

MOST_CLASSES_IN_FILE = 20
MOST_DOUBTFUL_IN_SUMMARY = 100
LABELS_FILE = "label_next.csv"


@dataclass(frozen=True, eq=False)
class Result:
    table: pd.DataFrame
    summary: dict[str, Any]
    label_next: pd.DataFrame  # a labels file: what to label next, and then the labels so far
    doubtful_labels: pd.DataFrame
    edges: pd.DataFrame | None  # scores of a graph's edges, or the weights that AAGOD gave to new graphs' edges
    _findings: Findings

    @classmethod
    def explained(
        cls,
        table: pd.DataFrame,
        summary: dict[str, Any],
        subject: Subject,
        suggested: np.ndarray | None = None,
        edges: pd.DataFrame | None = None,
    ) -> "Result":
        """`suggested` follows the table, and marks the labels that we had asked for."""
        findings, scored = Findings(subject, summary["seed"]), table["score"].notna().to_numpy()
        numbers = np.zeros(len(table), np.int64)
        numbers[scored] = findings.group[: subject.listed] + 1
        table["group"] = pd.arrays.IntegerArray(numbers, numbers == 0)
        wanted, doubtful = findings.label_next(), findings.doubtful_labels()
        summary = summary | {
            "groups": findings.described_groups(),
            "label_next": len(wanted),
            "doubtful_labels": doubtful.head(MOST_DOUBTFUL_IN_SUMMARY).to_dict("records"),
        }
        if suggested is not None:
            rows = np.flatnonzero(table["given"].notna())
            given = {"id": table["id"].array[rows], "label": table["given"].array[rows], "suggested": suggested[rows]}
            wanted = pd.concat([wanted, pd.DataFrame(given)], ignore_index=True) if len(wanted) else pd.DataFrame(given)
            if "smiles" in table:
                wanted["smiles"] = table["smiles"].array[positions(as_text(wanted["id"]), as_text(table["id"]))]
        return cls(table, summary, wanted, doubtful, edges, findings)

    @property
    def groups(self) -> pd.DataFrame:
        """A row per group of flagged items, the largest first."""
        columns = ["group", "size", "nearest_class", "nearest_labelled", "typical", "traits"]
        return pd.DataFrame(self.summary["groups"], columns=columns)

    def reasons(self, id: Any) -> dict[str, Any]:
        """An item's nearest labelled examples, the features in which it differs most, and its neighbours or edges."""
        listed = self._findings.table["id"][: self._findings.subject.listed]
        rows = positions(as_text(pd.Series([id], dtype=object)), as_text(listed))
        if rows[0] < 0:
            raise InputError(f"No scored item has the id {id!r}.")
        return self._findings.reasons(rows)[0]

    def report(self) -> str:
        """A page of HTML that works offline."""
        from graphken.results.report.page import page

        tables = {"label_next": self.label_next[: self.summary["label_next"]], "doubtful": self.doubtful_labels}
        return page(self._findings, self.summary, tables)

    def write_report(self, path: str | PathLike[str]) -> None:
        output.write_files(Path(path).parent, {Path(path).name: self.report().encode(errors="replace")})

    def write(
        self, folder: str | PathLike[str], extra_files: Mapping[str, bytes] | None = None, report: bool = True
    ) -> list[str]:
        """Write the files into a folder, and return their names."""
        table = self.table
        if len(self.summary.get("classes", ())) > MOST_CLASSES_IN_FILE:
            table = table.loc[:, ~table.columns.str.startswith("prob_")]
        files = {
            "predictions.csv": as_csv(table),
            **({"report.html": self.report().encode(errors="replace")} if report else {}),
            **({LABELS_FILE: as_csv(self.label_next)} if self.summary["label_next"] else {}),
            **({} if self.edges is None else {"edge_scores.csv": as_csv(self.edges)}),
            **(extra_files or {}),
        }
        return output.write_run(Path(folder), files, self.summary, filled_in=LABELS_FILE)

    def __repr__(self) -> str:
        return "\n".join(wording.sentences(self.summary))

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and ids stay apart from the notebook's."""
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.report())}"></iframe>'
