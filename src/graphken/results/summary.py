"""The facts of one run, as `summary.json` holds them."""

import dataclasses
import json
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from graphken.calibrate.decision import FlagFacts
from graphken.core.size_plan import SizePlan
from graphken.errors import InputError, reason_of
from graphken.persistence.codec import StateError, from_tree, to_tree
from graphken.results.output import SUMMARY
from graphken.version import __version__

SUMMARY_VERSION = 1  # It goes up when a key changes its meaning or leaves, and not when one is added.


@dataclass(frozen=True, kw_only=True)
class Summary(FlagFacts):
    """The facts of one run, with an attribute for each key of `summary.json`.

    A fact that does not apply to the run is None here, and absent from the file. Make one with `Summary.read`, or
    take `result.facts`.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> result = gk.NodeClassifier().fit_predict(nx.barbell_graph(6, 0), {0: "left", 11: "right"})
    >>> files = result.write("out", report=False)
    >>> summary = gk.Summary.read("out")
    >>> summary.labelled, summary.flagged, summary == result.facts
    (2, 0, True)
    """

    summary_version: int = SUMMARY_VERSION
    graphken: str = __version__
    job: Literal["nodes", "graphs", "screen"]
    item: str  # what the items are called
    items: int
    method: str
    settings: dict[str, Any]
    seed: int
    columns: dict[str, dict[str, str]] | None = None  # by table: how each column was read
    graphs: dict[str, int] | None = None  # counts of what a set of graphs holds
    notes: list[str]

    # From the explanations.
    groups: list[dict[str, Any]] = field(default_factory=list)
    label_next: int = 0
    doubtful_labels: list[dict[str, Any]] = field(default_factory=list)

    @property
    def judged(self) -> int:
        """The number of items that could have been flagged."""
        raise NotImplementedError

    def as_dict(self) -> dict[str, Any]:
        """The keys and values of `summary.json`, apart from its list of files."""
        optional = {field.name for field in dataclasses.fields(self) if field.default is None}
        return {name: value for name, value in to_tree(self).items() if value is not None or name not in optional}

    @staticmethod
    def read(path: str | PathLike[str]) -> "Summary":
        """The summary of an earlier run.

        Parameters
        ----------
        path : path
            The run's output folder, or its `summary.json`.
        """
        file = Path(path) / SUMMARY if Path(path).is_dir() else Path(path)
        try:
            written = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read the summary {file}: {reason_of(error)}.") from error
        try:
            return _from_dict(written)
        except StateError as error:
            raise InputError(f"{file} is not a summary that this graphken can read: {error}.") from error


@dataclass(frozen=True, kw_only=True)
class ClassifierSummary(Summary):
    labelled: int
    unlabelled: int
    classes: dict[str, int]  # the number of labels of each
    chosen: list[dict[str, Any]]  # what each fold's fit decided
    base_rates: dict[str, float] | None = None  # the shares to which the probabilities were rescaled
    base_rates_matched_on: Literal["unlabelled", "labels"] | None = None  # whose mean was made to follow them

    # For nodes.
    features: dict[str, int] | None = None  # the width of each block
    edges: dict[str, int | bool] | None = None
    size_plan: SizePlan | None = None

    @property
    def judged(self) -> int:
        return self.unlabelled


@dataclass(frozen=True, kw_only=True)
class ScreenSummary(Summary):
    known: int
    new: int
    copies_of_known: int
    one_by_one: bool
    flags_from: Literal["model", "features"] | None  # None if nothing can calibrate
    embeddings: dict[str, Any] | None  # where a user's model gave them

    @property
    def judged(self) -> int:
        return self.new


def _from_dict(written: Any) -> Summary:
    if not isinstance(written, dict):
        raise StateError("it is not a JSON object")
    written = {"summary_version": 1} | written  # The first release wrote no version.
    if written["summary_version"] not in range(1, SUMMARY_VERSION + 1):
        raise StateError(f"it has version {written['summary_version']!r}")
    summary_type = ScreenSummary if written.get("job") == "screen" else ClassifierSummary
    fields = dataclasses.fields(summary_type)
    absent = {field.name: None for field in fields if field.default is None}
    present = {field.name: written[field.name] for field in fields if field.name in written}
    return from_tree(absent | present, summary_type)
