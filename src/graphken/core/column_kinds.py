"""What kind of feature a column is, or why it is not used."""

import re

import numpy as np
import pandas as pd

from graphken.core.cells import evenly_spaced, words_of

ANOTHER_ID = "not used: another id"
CONSTANT = "not used: the same in every row"
EMPTY = "not used: empty"

FEW_LEVELS = 16
SAMPLE_CELLS = 2000  # Words are counted in at least this many cells.
ID_NAME = re.compile(r"(?i:(^|[^a-z])id)$|[a-z]I[dD]$")  # such as user_id and userId
LONGEST_SCALE = 21  # A longer run of consecutive numbers, each used once, numbers the rows.

# Text is another id if nearly all cells differ and each is one short token.
ID_DISTINCT_SHARE = 0.9
ID_SEPARATORS = 0.5  # fewer than this many to a cell
ID_WORDS = 6  # fewer than this many to a cell

# Cells of several words are text and no category, unless they repeat.
PHRASE_WORDS = 1.5  # more than this many to a cell; phrases are text if most cells differ
SENTENCE_WORDS = 3  # at least this many to a cell
MOST_SENTENCE_LEVELS = 4 * FEW_LEVELS  # Sentences are text if more than this many differ.


def kind_of(column: pd.Series, declared_text: bool = False) -> str:
    """One of number, count, date, category and text, or else a reason that starts with "not used"."""
    if column.dtype.kind == "f":
        if ID_NAME.search(str(column.name)) and column.is_unique:
            return ANOTHER_ID
        return _number_kind(column.to_numpy())
    values = column.dropna()
    if values.empty:
        return EMPTY
    distinct = values.nunique()
    if distinct == 1 and len(values) == len(column):
        return CONSTANT
    if declared_text:
        return "text"
    if column.dtype.kind == "M":
        return "date"
    return _text_kind(values, distinct)


def _text_kind(values: pd.Series, distinct: int) -> str:
    sample = evenly_spaced(values, SAMPLE_CELLS)
    _, words = words_of(sample)
    words_per_cell = len(words) / len(sample)
    if distinct > ID_DISTINCT_SHARE * len(values):
        separators_per_cell = sample.str.count(r"[\s,;|]").mean()
        if separators_per_cell < ID_SEPARATORS and words_per_cell < ID_WORDS:
            return ANOTHER_ID
    if words_per_cell <= PHRASE_WORDS:
        return "category"
    most_levels = MOST_SENTENCE_LEVELS if words_per_cell >= SENTENCE_WORDS else len(values) / 2
    return "text" if distinct > most_levels else "category"


def _number_kind(values: np.ndarray) -> str:
    missing = np.isnan(values)
    given = values[~missing] if missing.any() else values
    if not len(given):
        return EMPTY
    low, high = given.min(), given.max()
    if low == high and len(given) == len(values):
        return CONSTANT
    may_be_consecutive = len(given) > LONGEST_SCALE and high - low == len(given) - 1
    if may_be_consecutive and np.array_equal(np.sort(given), low + np.arange(len(given))):
        return ANOTHER_ID
    if low != 0:
        return "number"
    mostly_zero = np.count_nonzero(given) < len(given) / 2
    if mostly_zero or ((given == 0) | (given == 1)).all():
        return "count"
    return "number"
