"""The way in to the explanations: groups, reasons, doubtful labels and what to label next."""

from typing import Any

import numpy as np
import pandas as pd

from graphken.results.explain import reasons
from graphken.results.explain.items import Items
from graphken.results.explain.label_next import label_next
from graphken.results.explain.membership import Membership
from graphken.results.explain.sample import Sample
from graphken.results.explain.subject import Subject

SURE_CONFIDENCE = 0.8  # A label is doubtful when another class gets at least this probability.


class Findings:
    """Draws the sample and finds the groups once, so that every explanation agrees with the others."""

    def __init__(self, subject: Subject, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.subject = subject
        self.seed = seed
        self.items = Items.of(subject)
        self.sample = Sample.draw(self.items, subject.embed, rng)
        self.membership = Membership.find(subject, self.items, self.sample, rng)

    @property
    def table(self) -> pd.DataFrame:
        return self.subject.table

    @property
    def group(self) -> np.ndarray:
        """Each row's group, from 0 for the largest, or -1."""
        return self.membership.group

    def kinds(self, rows: np.ndarray) -> list[Any]:
        return self.membership.kinds(self.items, rows)

    def described_groups(self) -> list[dict[str, Any]]:
        return reasons.of_groups(self.subject, self.items, self.sample, self.membership)

    def reasons(self, rows: np.ndarray) -> list[dict[str, Any]]:
        return reasons.of_items(rows, self.subject, self.items, self.sample, self.membership)

    def label_next(self) -> pd.DataFrame:
        return label_next(self.subject, self.items, self.sample, self.membership, self.seed)

    def doubtful_labels(self) -> pd.DataFrame:
        """Labels that a fit which did not see them is sure belong to another class, the surest first."""
        labelled = self.table.iloc[np.flatnonzero(self.items.is_labelled[: self.subject.listed])]
        disagrees = labelled["given"].to_numpy() != labelled["closest"].to_numpy(object)
        is_sure = labelled["confidence"] >= SURE_CONFIDENCE
        doubtful = labelled.loc[disagrees & is_sure, ["id", "given", "closest", "confidence"]]
        return doubtful.sort_values("confidence", ascending=False).reset_index(drop=True)
