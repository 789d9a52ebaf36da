"""What goes on the page."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from graphken.core.labels import UNKNOWN
from graphken.results import wording
from graphken.results.explain.findings import Findings
from graphken.results.explain.traits import in_words
from graphken.results.report.drawings import drawing, histograms
from graphken.results.report.layout import on_a_plane

MOST_ROWS, MOST_POINTS, MOST_IN_LEGEND, MOST_LISTED = 300, 2000, 24, 20
LONGEST_TEXT = 160
# Known classes are cool and muted, and groups warm and strong, so that what is new stands out.
KNOWN = ["#4e79a7", "#59a89c", "#8fb0d9", "#6b8e4e", "#7d7fb8", "#a3c293", "#3f6d7d", "#9aa5b1", "#5bb5cf", "#44568c"]
GROUPS = ["#d6332e", "#f08a00", "#b02a9e", "#8c4a1d", "#f06ba0", "#c9a400", "#7b1fd1", "#ff7d5c"]
SCATTERED = "#2b2b2b"


@cache
def _template() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("graphken.results.report", "")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"short": _short, "count": "{:,}".format, "in_words": in_words}
    return environment.get_template("page.html")


def _short(value: Any, length: int = LONGEST_TEXT) -> str:
    text = str(value)
    return text if len(text) <= length else text[: length - 1] + "…"


def page(findings: Findings, summary: dict[str, Any], tables: dict[str, pd.DataFrame]) -> str:
    table, screening = findings.table, summary["job"] == "screen"
    classes = table["given"][findings.is_labelled].unique().tolist()
    colours = {name: KNOWN[place % len(KNOWN)] for place, name in enumerate(sorted(classes, key=str))}
    colours |= {f"group {place + 1}": GROUPS[place % len(GROUPS)] for place in range(len(findings.centres))} | {
        UNKNOWN: SCATTERED
    }
    scores = table["score"].to_numpy()
    pool = np.isin(np.arange(len(table)), findings.pool, kind="table")
    kinds = {
        "known" if screening else "labelled": findings.is_labelled,
        "not flagged": pool & ~findings.is_flagged,
        "flagged": findings.is_flagged,
    }
    listed = findings.flagged[np.argsort(-scores[findings.flagged], kind="stable")]
    turns = pd.Series(listed).groupby(findings.group[listed]).cumcount().to_numpy()
    listed = listed[np.argsort(turns, kind="stable")[:MOST_ROWS]]
    return _template().render(
        summary=summary,
        screening=screening,
        sentences=wording.headlines(summary),
        may_be_chance=len(findings.flagged) <= wording.most_by_chance(summary),
        reading=list(wording.reading(summary)),
        colours=colours,
        map=_map(findings, colours),
        scores=histograms({name: scores[rows & np.isfinite(scores)] for name, rows in kinds.items()}),
        groups=[
            group | {"members": _items(findings, rows, colours)}
            for group, rows in zip(summary["groups"], findings.typical, strict=True)
        ],
        flagged=[
            item | reasons
            for item, reasons in zip(
                _items(findings, listed, colours), findings.reasons(listed) if len(listed) else [], strict=True
            )
        ],
        **{
            name: {"count": len(own), "rows": own.head(MOST_LISTED if name == "doubtful" else None).to_dict("records")}
            for name, own in tables.items()
        },
    )


def _map(findings: Findings, colours: dict[Any, str]) -> dict[str, Any]:
    places = np.random.default_rng(0).permutation(len(findings.rows))[:MOST_POINTS]
    rows, plane = findings.rows[places], on_a_plane(findings.points[places])
    kinds = findings.kinds(rows)
    columns = (
        findings.ids(rows),
        kinds,
        findings.subject.describer.captions(rows),
        findings.is_labelled[rows],
        findings.is_flagged[rows],
    )
    dots = sorted(
        zip(*(10 + plane * [580, 400]).round(1).T.tolist(), *columns, strict=True), key=lambda dot: (dot[-1], dot[-2])
    )
    drawn = set(kinds)
    present = [name for name in colours if name in drawn]
    return {
        "dots": dots,
        "legend": present[-MOST_IN_LEGEND:],
        "more": max(0, len(present) - MOST_IN_LEGEND),
        "of": len(findings.table),
    }


def _items(findings: Findings, rows: np.ndarray, colours: dict[Any, str]) -> list[dict[str, Any]]:
    found, subject = [], findings.subject
    columns = (
        findings.ids(rows),
        findings.kinds(rows),
        subject.describer.captions(rows),
        findings.table["p_value"].to_numpy()[rows],
    )
    for row, id, kind, caption, p_value in zip(rows, *columns, strict=True):
        picture = None
        if (sketch := subject.describer.sketch(row)) is not None:
            tints = (
                None if sketch.items is None else [colours.get(own, KNOWN[0]) for own in findings.kinds(sketch.items)]
            )
            edges = (
                []
                if subject.weights is None
                else subject.weights(row)[["source", "target", "weight"]].itertuples(index=False)
            )
            picture = drawing(sketch, tints, {(source, target): weight for source, target, weight in edges})
        found.append({"id": id, "kind": kind, "caption": caption, "p_value": p_value, "drawing": picture})
    return found
