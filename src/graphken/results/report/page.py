"""What goes on the page."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from graphken.results import wording
from graphken.results.explain.findings import Findings
from graphken.results.explain.items import Items
from graphken.results.explain.traits import in_words
from graphken.results.report.colours import KNOWN, Colours, colours_of
from graphken.results.report.drawings import Drawing, EdgeWeights, drawing
from graphken.results.report.histograms import Histograms, histograms
from graphken.results.report.item_map import item_map
from graphken.results.summary import Summary

MOST_FLAGGED_LISTED = 300
MOST_DOUBTFUL_LISTED = 20
LONGEST_TEXT = 160  # in characters, where the template names no other length


def page(findings: Findings, summary: Summary, tables: dict[str, pd.DataFrame]) -> str:
    """`tables` holds "label_next" and "doubtful"."""
    screening = summary.job == "screen"
    colours = colours_of(findings)
    return _template().render(
        summary=summary,
        screening=screening,
        sentences=wording.headlines(summary),
        may_be_chance=len(findings.items.flagged) <= wording.most_by_chance(summary),
        base_rates=list(wording.base_rates(summary)),
        reading=list(wording.reading(summary)),
        colours=colours,
        map=item_map(findings, colours),
        scores=_score_histograms(findings.items, screening),
        groups=_group_cards(findings, summary.groups, colours),
        flagged=_flagged_entries(findings, colours),
        label_next=tables["label_next"].to_dict("records"),
        doubtful=tables["doubtful"].head(MOST_DOUBTFUL_LISTED).to_dict("records"),
        doubtful_count=len(tables["doubtful"]),
    )


@cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("graphken.results.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"short": _short, "count": "{:,}".format, "in_words": in_words}
    return environment.get_template("page.html")


def _short(value: Any, length: int = LONGEST_TEXT) -> str:
    text = str(value)
    return text if len(text) <= length else text[: length - 1] + "…"


def _score_histograms(items: Items, screening: bool) -> Histograms:
    scores = items.table["score"].to_numpy()
    labelled_name = "known" if screening else "labelled"
    by_kind = {
        labelled_name: scores[items.is_labelled],
        "not flagged": scores[items.unflagged],
        "flagged": scores[items.is_flagged],
    }
    return histograms({name: values[np.isfinite(values)] for name, values in by_kind.items()})


def _group_cards(findings: Findings, groups: list[dict[str, Any]], colours: Colours) -> list[dict[str, Any]]:
    return [
        group | {"members": _entries(findings, typical_rows, colours)}
        for group, typical_rows in zip(groups, findings.membership.typical, strict=True)
    ]


def _flagged_entries(findings: Findings, colours: Colours) -> list[dict[str, Any]]:
    """The groups take turns, each with its most unfamiliar items first, so that a small one is listed too."""
    flagged = findings.items.flagged
    if not len(flagged):
        return []
    scores = findings.table["score"].to_numpy()
    highest_first = flagged[np.argsort(-scores[flagged], kind="stable")]
    rank_in_group = pd.Series(highest_first).groupby(findings.group[highest_first]).cumcount().to_numpy()
    rows = highest_first[np.argsort(rank_in_group, kind="stable")[:MOST_FLAGGED_LISTED]]
    entries = _entries(findings, rows, colours)
    return [entry | reasons for entry, reasons in zip(entries, findings.reasons(rows), strict=True)]


def _entries(findings: Findings, rows: np.ndarray, colours: Colours) -> list[dict[str, Any]]:
    """What the page shows of any item."""
    ids = findings.items.ids(rows)
    kinds = findings.kinds(rows)
    captions = findings.subject.describer.captions(rows)
    p_values = findings.table["p_value"].to_numpy()[rows]
    return [
        {"id": id, "kind": kind, "caption": caption, "p_value": p_value, "drawing": _picture(findings, row, colours)}
        for row, id, kind, caption, p_value in zip(rows, ids, kinds, captions, p_values, strict=True)
    ]


def _picture(findings: Findings, row: int, colours: Colours) -> Drawing | None:
    subject = findings.subject
    sketch = subject.describer.sketch(row)
    if sketch is None:
        return None
    node_colours = None
    if sketch.items is not None:
        node_colours = [colours.get(kind, KNOWN[0]) for kind in findings.kinds(sketch.items)]
    weights: EdgeWeights = {}
    if subject.weights is not None:
        edges = subject.weights(row)[["source", "target", "weight"]]
        weights = {(source, target): weight for source, target, weight in edges.itertuples(index=False)}
    return drawing(sketch, node_colours, weights)
