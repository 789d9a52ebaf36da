"""A colour for each class and each group."""

from itertools import cycle
from typing import Any

from graphken.core.labels import UNKNOWN
from graphken.results.explain.findings import Findings
from graphken.results.explain.membership import group_name

# Known classes are cool and muted, and groups warm and strong, so that what is new stands out.
KNOWN = ["#4e79a7", "#59a89c", "#8fb0d9", "#6b8e4e", "#7d7fb8", "#a3c293", "#3f6d7d", "#9aa5b1", "#5bb5cf", "#44568c"]
GROUPS = ["#d6332e", "#f08a00", "#b02a9e", "#8c4a1d", "#f06ba0", "#c9a400", "#7b1fd1", "#ff7d5c"]
IN_NO_GROUP = "#2b2b2b"

Colours = dict[Any, str]


def colours_of(findings: Findings) -> Colours:
    """By kind of item, in the order of the legend."""
    classes = sorted(findings.table["given"][findings.items.is_labelled].unique().tolist(), key=str)
    groups = [group_name(group) for group in range(len(findings.membership.centres))]
    colours = dict(zip(classes, cycle(KNOWN)))
    colours.update(zip(groups, cycle(GROUPS)))
    colours[UNKNOWN] = IN_NO_GROUP
    return colours
