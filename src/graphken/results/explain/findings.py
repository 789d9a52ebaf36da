"""Groups, reasons, doubtful labels and what to label next, worked out on a sample of the items."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from graphken.core.cells import plain
from graphken.core.labels import UNKNOWN
from graphken.features.embedding import unit
from graphken.features.neighbours import nearest
from graphken.results.explain import label_next
from graphken.results.explain.groups import UNGROUPED, find_groups
from graphken.results.explain.subject import Subject
from graphken.results.explain.traits import Background, Traits
from graphken.runtime import sweeps, threads

SAMPLE = 2500  # each of the flagged, the unflagged and the labelled
TYPICAL, EXAMPLES, GROUP_TRAITS, ITEM_TRAITS = 4, 3, 8, 5
RANDOM_PICKS = 10
SURE = 0.8
UNUSUAL = 0.9  # as a quantile of the labelled items' scores


class Findings:
    def __init__(self, subject: Subject, seed: int) -> None:
        self.subject, self.table, self.seed, rng = subject, subject.table, seed, np.random.default_rng(seed)
        self.is_labelled, self.is_flagged = self.table["given"].notna().to_numpy(), self.table["unknown"].to_numpy()
        self.pool = np.flatnonzero(~self.is_labelled[: subject.listed])
        self.flagged, unflagged = self.pool[self.is_flagged[self.pool]], self.pool[~self.is_flagged[self.pool]]
        parts = [
            rng.choice(rows, min(len(rows), SAMPLE), replace=False)
            for rows in (self.flagged, unflagged, np.flatnonzero(self.is_labelled))
        ]
        self.rows = np.sort(np.concatenate(parts))
        raw = np.asarray(subject.embed(self.rows), np.float32)
        self.centre = raw[~self.is_flagged[self.rows]].mean(0) if len(parts[0]) < len(raw) else raw.mean(0)
        self.points, flagged = unit(raw - self.centre), self.is_flagged[self.rows]
        weight = (
            (len(self.table) - len(self.flagged)) / max(np.sum(~flagged), 1) * len(parts[0]) / max(len(self.flagged), 1)
        )
        self.groups = find_groups(self.points[flagged & subject.grouped], self.points[~flagged], weight, rng)
        self.group = self._assigned()

    def _assigned(self) -> np.ndarray:
        """Each item's group, numbered from the largest."""
        group, sampled = np.full(len(self.table), UNGROUPED), self.is_flagged[self.rows]
        group[self.rows[sampled]] = self.groups.of(self.points[sampled])
        rest = np.setdiff1d(self.flagged, self.rows) if len(self.groups.centres) else self.flagged[:0]
        parts = [rest[block] for block in sweeps.blocks(len(rest))]
        for rows, found in zip(
            parts,
            threads.in_threads(lambda rows: self.groups.of(self.embedded(rows)), parts, self.subject.threaded),
            strict=True,
        ):
            group[rows] = found
        sizes = np.bincount(group + 1, minlength=len(self.groups.centres) + 1)[1:]
        order = np.argsort(-sizes, kind="stable")
        self.centres = self.groups.centres[order][sizes[order] > 0]
        return np.append(order.argsort(), UNGROUPED)[group]

    def embedded(self, rows: np.ndarray) -> np.ndarray:
        return unit(np.asarray(self.subject.embed(rows), np.float32) - self.centre)

    @cached_property
    def _traits(self) -> Traits:
        return self.subject.describer.traits(self.rows)

    @cached_property
    def typical(self) -> list[np.ndarray]:
        """Each group's rows nearest to its centre."""
        members = [np.flatnonzero(self.group[self.rows] == number) for number in range(len(self.centres))]
        return [
            self.rows[own[np.argsort(-self.points[own] @ centre)[:TYPICAL]]]
            for own, centre in zip(members, self.centres, strict=True)
        ]

    def described_groups(self) -> list[dict[str, Any]]:
        found, sampled = [], self.group[self.rows]
        for number, centre in enumerate(self.centres):
            others = Background(self._traits, np.flatnonzero(sampled != number))
            examples = self._examples(centre[None], 10)[0]
            found.append(
                {
                    "group": number + 1,
                    "size": int(np.sum(self.group == number)),
                    "nearest_class": plain(self.table["given"].iloc[examples].value_counts().idxmax()),
                    "nearest_labelled": self.ids(examples[:1])[0],
                    "typical": self.ids(self.typical[number]),
                    "traits": others.differences(np.flatnonzero(sampled == number), GROUP_TRAITS),
                }
            )
        return found

    def reasons(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """An item's traits are set against those of the familiar items of its closest class."""
        familiar, closest = ~self.is_flagged[self.rows], self.table["closest"]
        traits, backgrounds, found = self.subject.describer.traits(np.append(rows, self.rows)), {}, []
        classes, given = closest.iloc[self.rows].to_numpy(), self.table["given"].to_numpy()
        for place, (row, name, examples) in enumerate(
            zip(rows, closest.iloc[rows].tolist(), self._examples(self.embedded(rows), EXAMPLES + 1), strict=True)
        ):
            if name not in backgrounds:
                backgrounds[name] = Background(traits, len(rows) + np.flatnonzero(familiar & (classes == name)))
            examples = examples[examples != row][:EXAMPLES]
            found.append(
                {
                    "closest": name,
                    "nearest": [
                        {"id": id, "label": label}
                        for id, label in zip(self.ids(examples), given[examples], strict=True)
                    ],
                    "differs": backgrounds[name].differences(np.array([place]), ITEM_TRAITS),
                }
            )
            if "nearest" in self.table:  # A guard has searched all the known graphs, and not a sample.
                found[-1]["nearest"] = [{"id": self.table["nearest"].iloc[row], "label": name}]
            if (neighbours := self.subject.describer.neighbours(row)) is not None:
                found[-1]["neighbours"] = dict(Counter(self.kinds(neighbours)).most_common())
            if self.subject.weights is not None:
                edges = self.subject.weights(row).nlargest(ITEM_TRAITS, "weight")
                found[-1]["amplified_edges"] = edges[["source", "target", "weight"]].to_dict("records")
        return found

    def kinds(self, rows: np.ndarray) -> list[Any]:
        """What each item counts as: its label, its closest class, its group, or just unknown."""
        given, closest = (self._columns[name][rows].tolist() for name in ("given", "closest"))
        flagged = [f"group {number + 1}" if number >= 0 else UNKNOWN for number in self.group[rows]]
        return np.where(
            self.is_labelled[rows],
            np.array(given, object),
            np.where(self.is_flagged[rows], np.array(flagged, object), np.array(closest, object)),
        ).tolist()

    def doubtful_labels(self) -> pd.DataFrame:
        """Labels that a fit which did not see them is sure belong to another class."""
        own = self.table.iloc[np.flatnonzero(self.is_labelled[: self.subject.listed])]
        wrong = (own["given"].to_numpy() != own["closest"].to_numpy(object)) & (own["confidence"] >= SURE)
        return (
            own.loc[wrong, ["id", "given", "closest", "confidence"]]
            .sort_values("confidence", ascending=False)
            .reset_index(drop=True)
        )

    def label_next(self) -> pd.DataFrame:
        """Rows of a labels file. The random picks are drawn first, from all unlabelled items, so they can calibrate."""
        rng = np.random.default_rng([self.seed, len(self.pool)])
        random = rng.choice(self.pool, min(RANDOM_PICKS, len(self.pool)), replace=False)
        places = np.flatnonzero(
            ~self.is_labelled[self.rows] & (self.rows < self.subject.listed) & ~np.isin(self.rows, random)
        )
        rows = self.rows[places]
        scores, confidence = (self.table[name].to_numpy() for name in ("score", "confidence"))
        familiar = scores[self.is_labelled & ~np.isnan(scores)]
        high = scores[rows] > np.quantile(familiar if len(familiar) else scores[: self.subject.listed], UNUSUAL)
        picked = label_next.picks(self.points[places], self.group[rows], high, confidence[rows], rng)
        why = {rows[place]: reason for place, reason in picked.items()} | dict.fromkeys(
            random, "at random, to set the error rate"
        )
        chosen = np.array(list(why), int)
        columns = {
            "id": self.ids(chosen),
            "label": None,
            "suggested": np.arange(len(why)) < len(picked),
            "why": list(why.values()),
        }
        return pd.DataFrame(columns | {"about": self.subject.describer.captions(chosen)})

    def ids(self, rows: np.ndarray) -> list[Any]:
        return [id if isinstance(id, str) else plain(id) for id in self.table["id"].array[rows].tolist()]

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return {name: self.table[name].array for name in ("given", "closest")}

    def _examples(self, points: np.ndarray, count: int) -> np.ndarray:
        """The rows of the nearest labelled items."""
        labelled = self.is_labelled[self.rows]
        return self.rows[labelled][nearest(points, self.points[labelled], count)]
