"""The things that can be measured on a node's edges, and their names in plain words."""

from dataclasses import dataclass, replace
from typing import Literal

from graphken.core.graph import Relation
from graphken.features.nodes.edge_tallies import commonest_values
from graphken.features.nodes.kinds import Kinds

# Where every edge is listed both ways, a node's edges out stand for both sides, and the side is "mirrored".
Side = Literal["out", "in", "both", "mirrored"]
Statistic = Literal[
    "edges", "counterparties", "sum", "mean", "least", "greatest", "spread", "first", "last", "span", "scatter", "share"
]

SIDES: tuple[Side, ...] = ("out", "in")
OF_EDGES: tuple[Statistic, ...] = ("edges", "counterparties")
OF_AMOUNTS: tuple[Statistic, ...] = ("sum", "mean", "least", "greatest", "spread")
OF_DATES: tuple[Statistic, ...] = ("first", "last", "span", "scatter")

MOST_LEVELS = 16  # Only this many of a category's commonest values are measured, since each takes two dense columns.

NAMES = {
    "edges": "edges{sent}",
    "counterparties": "distinct nodes {sent_to}",
    "sum": "total {column}{sent}",
    "mean": "mean {column}{sent}",
    "least": "least {column}{sent}",
    "greatest": "greatest {column}{sent}",
    "spread": "spread of {column}{sent}",
    "first": "first {column}{sent}, days before the latest",
    "last": "last {column}{sent}, days before the latest",
    "span": "days from first to last {column}{sent}",
    "scatter": "spread of {column}{sent}, in days",
    "share": "share of edges{sent} with {column} = {level}",
}
# Each of these tells a reader much the same as another statistic.
ALIKE: dict[Statistic, Statistic] = {
    "counterparties": "edges",
    "least": "mean",
    "greatest": "mean",
    "first": "last",
    "scatter": "span",
}
SENT = {"out": " sent", "in": " received"}
SENT_TO = {"out": "sent to", "in": "received from"}


@dataclass(frozen=True)
class Measure:
    """One number for each node. A spread of amounts and a scatter of dates are standard deviations."""

    side: Side
    statistic: Statistic
    column: str | None = None  # An amount without a column is the edges' weight.
    level: str | None = None  # the value of a category whose share is taken

    @property
    def name(self) -> str:
        return NAMES[self.statistic].format(
            column="weight" if self.column is None else self.column,
            level=self.level,
            sent=SENT.get(self.side, ""),
            sent_to=SENT_TO.get(self.side, "linked to"),
        )

    @property
    def topic(self) -> str:
        """The same for measures that say much the same."""
        return replace(self, statistic=ALIKE.get(self.statistic, self.statistic)).name


def has_activity(edges: Relation, kinds: Kinds) -> bool:
    """Whether the edges say more than who is linked to whom."""
    has_columns = any(kind in ("amount", "date", "category") for kind in kinds.values())
    return has_columns or edges.directed or edges.weights is not None


def measures_of(edges: Relation, kinds: Kinds) -> list[Measure]:
    """Those of the edges out, and then the same of the edges in."""
    levels = {
        name: commonest_values(edges.columns[name], MOST_LEVELS) for name, kind in kinds.items() if kind == "category"
    }
    measures = []
    for side in SIDES:
        measures += [Measure(side, statistic) for statistic in OF_EDGES]
        if edges.weights is not None:
            measures += [Measure(side, statistic) for statistic in OF_AMOUNTS]
        for name, kind in kinds.items():
            if kind == "amount":
                measures += [Measure(side, statistic, name) for statistic in OF_AMOUNTS]
            elif kind == "date":
                measures += [Measure(side, statistic, name) for statistic in OF_DATES]
            elif kind == "category":
                measures += [Measure(side, "share", name, level) for level in levels[name]]
    return measures
