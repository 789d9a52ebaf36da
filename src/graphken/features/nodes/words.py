"""Counts of the words in a text column, or of the values in a category column."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from graphken.core.cells import lowered, positions, words_of

MAX_VOCABULARY = 50_000  # the commonest terms; it bounds the size of a model


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms that occur more than once, the commonest first."""

    terms: list[str]
    split: bool  # whether a term is a word, and not a whole cell

    @classmethod
    def fit_transform(cls, column: pd.Series, *, split: bool) -> tuple[Self, sparse.csr_array]:
        rows, terms = _terms_of(column, split)
        tally = pa.Table.from_struct_array(pc.value_counts(terms.drop_null()))
        repeated = tally.filter(pc.field("counts") > 1)
        commonest = repeated.sort_by([("counts", "descending"), ("values", "ascending")])
        vocabulary = cls(commonest["values"][:MAX_VOCABULARY].to_pylist(), split)
        return vocabulary, vocabulary._counts(rows, terms, len(column))

    def transform(self, column: pd.Series) -> sparse.csr_array:
        """A row per cell, and a column per term."""
        return self._counts(*_terms_of(column, self.split), len(column))

    def __len__(self) -> int:
        return len(self.terms)

    def _counts(self, rows: np.ndarray, terms: pa.Array, row_count: int) -> sparse.csr_array:
        places = positions(terms, pa.array(self.terms, pa.large_string()))
        listed = places >= 0
        ones = np.ones(listed.sum(), np.float32)
        return sparse.csr_array((ones, (rows[listed], places[listed])), shape=(row_count, len(self)))


def _terms_of(column: pd.Series, split: bool) -> tuple[np.ndarray, pa.Array]:
    """Each term's row, and the terms."""
    return words_of(column) if split else (np.arange(len(column)), lowered(column))
