"""What a graph's size changes. It is chosen once, saved with the model, and shown in the summary."""

from dataclasses import dataclass, replace
from typing import Self

from graphken.errors import InputError, listing

MEDIUM_ABOVE = 50_000  # nodes; smoothing starts to take most of the time
LARGE_FROM = 200_000  # nodes; smoothed features start to take gigabytes
HUGE_ABOVE = 500_000  # nodes; every pass over the edges takes seconds


@dataclass(frozen=True)
class SizePlan:
    """How much work to do for each node. A larger graph gets less.

    Parameters
    ----------
    name : str
        What the summary calls the plan.
    widths_smoothed : int
        `auto` smooths this many times its setting `width` in columns.
    step_divisor : int
        `auto` takes its setting `steps` divided by this.
    clustering_divisor : int
        `auto` makes its settings `clusterings` and `trees` divided by this.
    neighbours_view : bool
        Whether `auto` adds a view without each node's own features.
    views_with_many_labels : int
        From 1,000 labels on, `auto` keeps this many of its best views.
    walks_from_labels : bool
        Whether `auto` counts how well random walks from the labels reach a node.
    unreduced_neighbours : bool
        Whether `auto` also learns from the neighbours' words and labels as they are, which takes memory.
    half_precision : bool
        Whether smoothed features are stored in 16 bits.
    labels_for_one_fold : int or None
        From this many labels on, one model is fitted and a fifth of the labels calibrates it. None means five folds.

    Examples
    --------
    >>> from dataclasses import replace
    >>> import graphken as gk
    >>> plan = replace(gk.SizePlan.named("huge"), name="huge, with walks", walks_from_labels=True)
    >>> gk.NodeClassifier(size_plan=plan).size_plan.half_precision
    True
    """

    name: str
    widths_smoothed: int
    step_divisor: int
    clustering_divisor: int
    neighbours_view: bool
    views_with_many_labels: int
    walks_from_labels: bool
    unreduced_neighbours: bool
    half_precision: bool
    labels_for_one_fold: int | None

    def __post_init__(self) -> None:
        if min(self.widths_smoothed, self.step_divisor, self.clustering_divisor, self.views_with_many_labels) < 1:
            raise InputError("A size plan's widths_smoothed, divisors and views must be 1 or more.")

    @staticmethod
    def named(name: str) -> "SizePlan":
        """The plan called "small", "medium", "large" or "huge"."""
        if (plan := PLANS.get(str(name).lower())) is None:
            raise InputError(f"--size-plan must be one of {listing(PLANS)}, not {name!r}.")
        return plan

    def grown_to(self, node_count: int) -> Self:
        """The plan for a fitted model on a graph of this size. Only the storage may change."""
        return replace(self, half_precision=self.half_precision or node_count >= LARGE_FROM)


SMALL = SizePlan(
    name="small",
    widths_smoothed=4,
    step_divisor=1,
    clustering_divisor=1,
    neighbours_view=False,
    views_with_many_labels=4,
    walks_from_labels=True,
    unreduced_neighbours=True,
    half_precision=False,
    labels_for_one_fold=None,
)
MEDIUM = replace(SMALL, name="medium", widths_smoothed=2, neighbours_view=True, views_with_many_labels=2)
# A fifth of 10,000 labels sets a rate of 5% to within a point.
LARGE = replace(MEDIUM, name="large", unreduced_neighbours=False, half_precision=True, labels_for_one_fold=10_000)
HUGE = replace(LARGE, name="huge", widths_smoothed=1, step_divisor=2, clustering_divisor=3, walks_from_labels=False)
PLANS = {plan.name: plan for plan in (SMALL, MEDIUM, LARGE, HUGE)}


def plan_for(node_count: int, item_count: int) -> SizePlan:
    """The items are the nodes to classify, which in a typed graph are fewer than all."""
    if node_count <= MEDIUM_ABOVE:
        return SMALL
    if node_count < LARGE_FROM:
        return MEDIUM
    plan = LARGE if node_count <= HUGE_ABOVE else HUGE
    return plan if item_count >= LARGE_FROM else replace(plan, labels_for_one_fold=None)
