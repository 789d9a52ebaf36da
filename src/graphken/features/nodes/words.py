"""Counts of the words in a text column, or of the values in a category column."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from graphken.core.cells import lowered, positions, words_of

MAX_VOCABULARY = 50_000


def counts_of(column: pd.Series, learned: dict[str, Any], *, split: bool) -> sparse.csr_array:
    """A column per word (or whole value) that occurs more than once."""
    rows, words = words_of(column) if split else (np.arange(len(column)), lowered(column))
    if "vocabulary" not in learned:
        tally = pa.Table.from_struct_array(pc.value_counts(words.drop_null())).filter(pc.field("counts") > 1)
        commonest = tally.sort_by([("counts", "descending"), ("values", "ascending")])
        learned["vocabulary"] = commonest["values"][:MAX_VOCABULARY].to_pylist()
    places = positions(words, pa.array(learned["vocabulary"], pa.large_string()))
    entries = np.ones((places >= 0).sum(), np.float32), (rows[places >= 0], places[places >= 0])
    return sparse.csr_array(entries, shape=(len(column), len(learned["vocabulary"])))
