"""The scored items, sorted into labelled, flagged and the rest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from graphken.core.cells import plain
from graphken.results.explain.subject import Subject


@dataclass(frozen=True, eq=False)
class Items:
    """A "row" in this folder is a position in `table`."""

    table: pd.DataFrame
    is_labelled: np.ndarray
    is_flagged: np.ndarray
    unlabelled: np.ndarray  # the rows of the unlabelled items that the result lists
    flagged: np.ndarray  # the rows of those of them that are flagged

    @classmethod
    def of(cls, subject: Subject) -> Self:
        is_labelled = subject.table["given"].notna().to_numpy()
        is_flagged = subject.table["unknown"].to_numpy()
        unlabelled = np.flatnonzero(~is_labelled[: subject.listed])
        return cls(subject.table, is_labelled, is_flagged, unlabelled, unlabelled[is_flagged[unlabelled]])

    def __len__(self) -> int:
        return len(self.table)

    @property
    def unflagged(self) -> np.ndarray:
        """The rows of the unlabelled items that are not flagged."""
        return self.unlabelled[~self.is_flagged[self.unlabelled]]

    def values(self, column: str, rows: np.ndarray) -> list[Any]:
        return self.table[column].array[rows].tolist()

    def ids(self, rows: np.ndarray) -> list[Any]:
        return [id if isinstance(id, str) else plain(id) for id in self.values("id", rows)]
