"""Which group each item is in. The groups are found on the sample, and then every flagged item is assigned."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from graphken.core.labels import UNKNOWN
from graphken.results.explain.groups import UNGROUPED, Groups, find_groups
from graphken.results.explain.items import Items
from graphken.results.explain.sample import Sample
from graphken.results.explain.subject import Subject
from graphken.runtime import sweeps, threads

TYPICAL_MEMBERS = 4  # shown for each group


def group_name(group: int) -> str:
    """Groups count from 0 in the code, and from 1 for the user."""
    return f"group {group + 1}"


@dataclass(frozen=True, eq=False)
class Membership:
    group: np.ndarray  # for each row: its group, from 0 for the largest, or UNGROUPED
    centres: np.ndarray  # a point for each group
    typical: list[np.ndarray]  # for each group: the sampled rows nearest to its centre

    @classmethod
    def find(cls, subject: Subject, items: Items, sample: Sample, rng: np.random.Generator) -> Self:
        to_group = sample.points[sample.is_flagged & subject.grouped]
        groups = find_groups(to_group, sample.points[~sample.is_flagged], sample.unflagged_weight, rng)
        group = _assigned(groups, items, sample, subject.threaded)

        # The order of sizes in the sample may not be their order among all items.
        sizes = np.bincount(group[group != UNGROUPED], minlength=len(groups.centres))
        largest_first = np.argsort(-sizes, kind="stable")
        centres = groups.centres[largest_first][sizes[largest_first] > 0]
        is_grouped = group != UNGROUPED
        group[is_grouped] = largest_first.argsort()[group[is_grouped]]

        typical = [_typical(sample, group[sample.rows] == number, centre) for number, centre in enumerate(centres)]
        return cls(group, centres, typical)

    def kinds(self, items: Items, rows: np.ndarray) -> list[Any]:
        """What each item counts as: its label, its closest class, its group, or just unknown."""
        given = np.array(items.values("given", rows), object)
        closest = np.array(items.values("closest", rows), object)
        names = [UNKNOWN if group == UNGROUPED else group_name(group) for group in self.group[rows]]
        if_unlabelled = np.where(items.is_flagged[rows], np.array(names, object), closest)
        return np.where(items.is_labelled[rows], given, if_unlabelled).tolist()


def _assigned(groups: Groups, items: Items, sample: Sample, threaded: bool) -> np.ndarray:
    group = np.full(len(items), UNGROUPED)
    if not len(groups.centres):
        return group
    group[sample.rows[sample.is_flagged]] = groups.of(sample.points[sample.is_flagged])

    def groups_of(rows: np.ndarray) -> np.ndarray:
        return groups.of(sample.points_of(rows))

    unsampled = np.setdiff1d(items.flagged, sample.rows)
    blocks = [unsampled[block] for block in sweeps.blocks(len(unsampled))]
    answers = threads.in_threads(groups_of, blocks, worthwhile=threaded)
    for rows, answer in zip(blocks, answers, strict=True):
        group[rows] = answer
    return group


def _typical(sample: Sample, is_member: np.ndarray, centre: np.ndarray) -> np.ndarray:
    nearest_first = np.argsort(-sample.points[is_member] @ centre)
    return sample.rows[is_member][nearest_first[:TYPICAL_MEMBERS]]
