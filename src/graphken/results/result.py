"""The answer: a table with a row per item, a summary, and what to make of them."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from graphken.core.cells import as_text, positions
from graphken.errors import InputError
from graphken.io.tables.csv_text import as_csv
from graphken.results import output, wording
from graphken.results.explain.findings import Findings
from graphken.results.explain.subject import Subject
from graphken.results.summary import Summary

MOST_CLASSES_IN_FILE = 20  # With more, predictions.csv has no column of probabilities for each.
MOST_DOUBTFUL_IN_SUMMARY = 100
LABELS_FILE = "label_next.csv"


@dataclass(frozen=True, eq=False)
class Result:
    """What `fit_predict` and `predict` return. Printing it gives the closing summary.

    Attributes
    ----------
    table : DataFrame
        A row per item, as in `predictions.csv`.
    summary : dict
        The run's facts, as in `summary.json`.
    facts : Summary
        The same facts as typed attributes.
    label_next : DataFrame
        A labels file: what to label next, and then the labels so far.
    doubtful_labels : DataFrame
        The labels that look wrong, the surest first.
    edges : DataFrame or None
        Scores of a graph's edges, or the weights that AAGOD gave to new graphs' edges.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> labels = {0: "left", 1: "left", 10: "right", 11: "right"}
    >>> result = gk.NodeClassifier().fit_predict(nx.barbell_graph(6, 0), labels)
    >>> result.table["prediction"][[2, 9]].tolist()
    ['left', 'right']
    >>> result.summary["unlabelled"]
    8
    """

    table: pd.DataFrame
    facts: Summary
    label_next: pd.DataFrame
    doubtful_labels: pd.DataFrame
    edges: pd.DataFrame | None
    _findings: Findings

    @classmethod
    def _explained(
        cls,
        table: pd.DataFrame,
        facts: Summary,
        subject: Subject,
        suggested: np.ndarray | None = None,
        edges: pd.DataFrame | None = None,
    ) -> Self:
        """For the estimators. Where a job has labels, `suggested` follows the table and marks those we asked for."""
        findings = Findings(subject, facts.seed)
        group_numbers = np.zeros(len(table), np.int64)
        group_numbers[table["score"].notna().to_numpy()] = findings.group[: subject.listed] + 1
        table["group"] = pd.arrays.IntegerArray(group_numbers, mask=group_numbers == 0)

        label_next = findings.label_next()
        doubtful = findings.doubtful_labels()
        facts = replace(
            facts,
            groups=findings.described_groups(),
            label_next=len(label_next),
            doubtful_labels=doubtful.head(MOST_DOUBTFUL_IN_SUMMARY).to_dict("records"),
        )
        if suggested is not None:
            label_next = _with_labels_so_far(label_next, table, suggested)
        return cls(table, facts, label_next, doubtful, edges, findings)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The run's facts, as in `summary.json`."""
        return self.facts.as_dict()

    @property
    def groups(self) -> pd.DataFrame:
        """A row per group of flagged items, the largest first."""
        columns = ["group", "size", "nearest_class", "nearest_labelled", "typical", "traits"]
        return pd.DataFrame(self.facts.groups, columns=columns)

    def reasons(self, id: Any) -> dict[str, Any]:
        """An item's nearest labelled examples, the features in which it differs most, and its neighbours or edges.

        Parameters
        ----------
        id : any
            The item's id, as in `table`. The item need not be flagged.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphken as gk
        >>> labels = {0: "left", 1: "left", 10: "right", 11: "right"}
        >>> gk.NodeClassifier().fit_predict(nx.barbell_graph(6, 0), labels).reasons(2)["neighbours"]
        {'left': 5}
        """
        listed_ids = self._findings.table["id"][: self._findings.subject.listed]
        rows = positions(as_text(pd.Series([id], dtype=object)), as_text(listed_ids))
        if rows[0] < 0:
            raise InputError(f"No scored item has the id {id!r}.")
        return self._findings.reasons(rows)[0]

    def report(self) -> str:
        """The text of a page of HTML that works offline."""
        from graphken.results.report.page import page

        tables = {"label_next": self.label_next[: self.facts.label_next], "doubtful": self.doubtful_labels}
        return page(self._findings, self.facts, tables)

    def write_report(self, path: str | PathLike[str]) -> None:
        """Write the report alone.

        Parameters
        ----------
        path : path
            The HTML file to write.
        """
        output.write_files(Path(path).parent, {Path(path).name: self._report_bytes()})

    def write(
        self, folder: str | PathLike[str], extra_files: Mapping[str, bytes] | None = None, report: bool = True
    ) -> list[str]:
        """Write the files that the command line writes, apart from the model, and return their names.

        Parameters
        ----------
        folder : path
            It is made if need be. Your own files in it stay.
        extra_files : mapping from name to bytes, optional
            Further files to write with the others.
        report : bool
            Whether to write `report.html`.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphken as gk
        >>> result = gk.NodeClassifier().fit_predict(nx.barbell_graph(6, 0), {0: "left", 11: "right"})
        >>> result.write("out")
        ['predictions.csv', 'report.html', 'label_next.csv', 'summary.json']
        """
        files = {"predictions.csv": as_csv(self._table_for_file())}
        if report:
            files["report.html"] = self._report_bytes()
        if self.facts.label_next:
            files[LABELS_FILE] = as_csv(self.label_next)
        if self.edges is not None:
            files["edge_scores.csv"] = as_csv(self.edges)
        files.update(extra_files or {})
        return output.write_run(Path(folder), files, self.summary, filled_in=LABELS_FILE)

    def _table_for_file(self) -> pd.DataFrame:
        is_probability = self.table.columns.str.startswith("prob_")
        return self.table.loc[:, ~is_probability] if is_probability.sum() > MOST_CLASSES_IN_FILE else self.table

    def _report_bytes(self) -> bytes:
        return self.report().encode(errors="replace")

    def __repr__(self) -> str:
        return "\n".join(wording.sentences(self.facts))

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and ids stay apart from the notebook's."""
        style = "width:100%;height:760px;border:0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(self.report())}"></iframe>'


def _with_labels_so_far(label_next: pd.DataFrame, table: pd.DataFrame, suggested: np.ndarray) -> pd.DataFrame:
    """The next run takes the file in the place of all labels, so it must hold the old ones too."""
    rows = np.flatnonzero(table["given"].notna())
    labels = pd.DataFrame(
        {"id": table["id"].array[rows], "label": table["given"].array[rows], "suggested": suggested[rows]}
    )
    if len(label_next):
        labels = pd.concat([label_next, labels], ignore_index=True)
    if "smiles" in table:
        labels["smiles"] = table["smiles"].array[positions(as_text(labels["id"]), as_text(table["id"]))]
    return labels
