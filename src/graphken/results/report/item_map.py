"""The map: a dot for each of some sampled items, and its legend."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from graphken.results.explain.findings import Findings
from graphken.results.report.colours import Colours
from graphken.results.report.layout import on_a_plane

MOST_DOTS = 2000
MOST_IN_LEGEND = 24
# With a margin on each side, these fill the map's view box in page.html.
WIDTH = 580
HEIGHT = 400
MARGIN = 10


class Dot(NamedTuple):
    x: float
    y: float
    id: Any
    kind: Any
    caption: str
    is_labelled: bool
    is_flagged: bool


@dataclass(frozen=True)
class ItemMap:
    dots: list[Dot]
    legend: list[Any]
    kinds_left_out: int  # of the legend
    item_count: int


def item_map(findings: Findings, colours: Colours) -> ItemMap:
    sample = findings.sample
    places = np.random.default_rng(0).permutation(len(sample.rows))[:MOST_DOTS]
    rows = sample.rows[places]
    plane = MARGIN + on_a_plane(sample.points[places]) * [WIDTH, HEIGHT]
    xs, ys = plane.round(1).T.tolist()
    kinds = findings.kinds(rows)
    ids = findings.items.ids(rows)
    captions = findings.subject.describer.captions(rows)
    dots = list(map(Dot, xs, ys, ids, kinds, captions, sample.is_labelled[places], sample.is_flagged[places]))
    dots.sort(key=lambda dot: (dot.is_flagged, dot.is_labelled))  # Later dots are drawn on top.

    drawn_kinds = set(kinds)
    legend = [kind for kind in colours if kind in drawn_kinds]
    return ItemMap(
        dots=dots,
        legend=legend[-MOST_IN_LEGEND:],  # The groups come last, and matter most.
        kinds_left_out=max(0, len(legend) - MOST_IN_LEGEND),
        item_count=len(findings.items),
    )
