"""What sets a group or a single item apart, as plain values for the summary and the report."""

from collections import Counter
from typing import Any

import numpy as np

from graphken.core.cells import plain
from graphken.results.explain.items import Items
from graphken.results.explain.membership import Membership
from graphken.results.explain.sample import Sample
from graphken.results.explain.subject import Subject
from graphken.results.explain.traits import Background

GROUP_TRAITS = 8  # the most that are listed for a group
ITEM_TRAITS = 5  # the most that are listed for an item
NEAREST_EXAMPLES = 3  # labelled items listed for an item
AMPLIFIED_EDGES = 5  # the heaviest edges listed for a graph
VOTERS = 10  # The commonest label of this many examples around a group's centre is its nearest class.


def of_groups(subject: Subject, items: Items, sample: Sample, membership: Membership) -> list[dict[str, Any]]:
    """A group's traits are set against those of all other sampled items."""
    if not len(membership.centres):
        return []
    traits = subject.describer.traits(sample.rows)
    descriptions = []
    for group, centre in enumerate(membership.centres):
        is_member = membership.group[sample.rows] == group
        others = Background(traits, np.flatnonzero(~is_member))
        examples = sample.nearest_labelled(centre[None], VOTERS)[0]
        descriptions.append(
            {
                "group": group + 1,
                "size": int(np.sum(membership.group == group)),
                "nearest_class": plain(items.table["given"].iloc[examples].value_counts().idxmax()),
                "nearest_labelled": items.ids(examples[:1])[0],
                "typical": items.ids(membership.typical[group]),
                "traits": others.differences(np.flatnonzero(is_member), GROUP_TRAITS),
            }
        )
    return descriptions


def of_items(
    rows: np.ndarray, subject: Subject, items: Items, sample: Sample, membership: Membership
) -> list[dict[str, Any]]:
    """An item's traits are set against those of the familiar items of its closest class."""
    closest = items.table["closest"].iloc[rows].tolist()
    nearest = _nearest_examples(rows, closest, items, sample)
    differences = _differences(rows, closest, subject, sample)
    answers = []
    for position, row in enumerate(rows):
        answer = {"closest": closest[position], "nearest": nearest[position], "differs": differences[position]}
        neighbours = subject.describer.neighbours(row)
        if neighbours is not None:
            answer["neighbours"] = dict(Counter(membership.kinds(items, neighbours)).most_common())
        if subject.weights is not None:
            edges = subject.weights(row).nlargest(AMPLIFIED_EDGES, "weight")
            answer["amplified_edges"] = edges[["source", "target", "weight"]].to_dict("records")
        answers.append(answer)
    return answers


def _nearest_examples(rows: np.ndarray, closest: list[Any], items: Items, sample: Sample) -> list[list[dict[str, Any]]]:
    if "nearest" in items.table:  # A guard has searched all the known graphs, and not a sample.
        ids = items.table["nearest"]
        return [[{"id": ids.iloc[row], "label": label}] for row, label in zip(rows, closest, strict=True)]

    given = items.table["given"].to_numpy()
    candidates = sample.nearest_labelled(sample.points_of(rows), NEAREST_EXAMPLES + 1)  # One may be the item itself.
    nearest = []
    for row, near_rows in zip(rows, candidates, strict=True):
        examples = near_rows[near_rows != row][:NEAREST_EXAMPLES]
        pairs = zip(items.ids(examples), given[examples], strict=True)
        nearest.append([{"id": id, "label": label} for id, label in pairs])
    return nearest


def _differences(rows: np.ndarray, closest: list[Any], subject: Subject, sample: Sample) -> list[list[dict[str, Any]]]:
    # One call for both, since the columns of traits depend on the items that are described.
    traits = subject.describer.traits(np.append(rows, sample.rows))
    sampled_classes = subject.table["closest"].iloc[sample.rows].to_numpy()
    backgrounds = {}
    for name in dict.fromkeys(closest):
        familiar_places = np.flatnonzero(~sample.is_flagged & (sampled_classes == name))
        backgrounds[name] = Background(traits, len(rows) + familiar_places)
    return [backgrounds[name].differences(np.array([position]), ITEM_TRAITS) for position, name in enumerate(closest)]
