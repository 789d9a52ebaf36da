"""Counts of the words in a text column, or of the values in a category column."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from graphken.data.cells import as_text, positions

MAX_VOCABULARY = 50_000


def _folded(column: pd.Series) -> pa.Array:
    return pc.utf8_lower(pc.replace_substring(as_text(column), "\N{NO-BREAK SPACE}", " "))


def words_of(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Each word's row, and the words. A Chinese character counts as a word, since no spaces divide them."""
    spaced = pc.replace_substring_regex(_folded(column), r"(\p{Han})", r" \1 ")
    lists = pc.split_pattern_regex(spaced, r"[^\p{L}\p{M}\p{N}]+")
    words = pc.list_flatten(lists)
    filled = pc.not_equal(words, "")
    return pc.list_parent_indices(lists).filter(filled).to_numpy(), words.filter(filled)


def counts_of(column: pd.Series, learned: dict[str, Any], *, split: bool) -> sparse.csr_array:
    """A column per word (or whole value) that occurs more than once."""
    rows, words = words_of(column) if split else (np.arange(len(column)), _folded(column))
    if "vocabulary" not in learned:
        tally = pa.Table.from_struct_array(pc.value_counts(words.drop_null())).filter(pc.field("counts") > 1)
        commonest = tally.sort_by([("counts", "descending"), ("values", "ascending")])
        learned["vocabulary"] = commonest["values"][:MAX_VOCABULARY].to_pylist()
    places = positions(words, pa.array(learned["vocabulary"], pa.large_string()))
    entries = np.ones((places >= 0).sum(), np.float32), (rows[places >= 0], places[places >= 0])
    return sparse.csr_array(entries, shape=(len(column), len(learned["vocabulary"])))
