"""The class of each item, where it is given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Labels:
    classes: list[Any]
    codes: np.ndarray  # each item's place in `classes`, or -1 when it is unlabelled
    suggested: np.ndarray  # labels that we asked for: they train and do not calibrate
    notes: tuple[str, ...] = ()

    @classmethod
    def none(cls, count: int) -> "Labels":
        return cls([], np.full(count, -1), np.zeros(count, bool))

    @property
    def given(self) -> np.ndarray:
        """Each item's class, or None."""
        return np.array([*self.classes, None], object)[self.codes]

    def describe(self) -> str:
        classes = "1 class" if len(self.classes) == 1 else f"{len(self.classes)} classes"
        return f"{(self.codes >= 0).sum():,} labels in {classes}"

    def of(self, rows: np.ndarray) -> "Labels":
        """The labels of some items. A class that none of them has is left out."""
        codes = self.codes[rows]
        present = np.unique(codes[codes >= 0])
        codes = np.where(codes >= 0, np.searchsorted(present, codes), -1)
        return Labels([self.classes[code] for code in present], codes, self.suggested[rows], self.notes)
