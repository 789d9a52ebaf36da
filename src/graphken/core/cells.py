"""Cells as text, which is how ids and labels are matched."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "(null)", "none", "<na>", "nat", "\\n", "missing", "unknown"),
    *("?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "0000-00-00", "0000-00-00 00:00:00"),
    *("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
WHOLE_AS_FLOAT = r"^(-?\d+)\.0$"  # as pandas saves a column of whole numbers that has blanks


def plain(value: Any) -> Any:
    """A cell as a Python value: None when blank, and an int for the 3.0 that pandas makes of 3."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip()) or None
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_text(column: pd.Series) -> pa.Array:
    """Cells as trimmed text, blanks as null. Ids match in this form, so 7 finds "7" but not "007"."""
    if column.dtype != object and (column.dtype.kind in "iu" or pd.api.types.is_string_dtype(column.dtype)):
        text = pc.cast(pa.array(column), pa.large_string())
    else:
        text = pa.array([None if cell is None else str(cell) for cell in map(plain, column)], pa.large_string())
    if isinstance(text, pa.ChunkedArray):
        text = text.combine_chunks()
    text = pc.utf8_trim_whitespace(text)
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():  # An accent may be part of its letter, or follow it.
        text = pa.array([cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()], pa.large_string())
    return pc.if_else(pc.equal(text, ""), None, text)


def positions(wanted: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each wanted value stands, or -1."""
    return pc.index_in(wanted, among, skip_nulls=True).fill_null(-1).to_numpy().astype(np.int64)


def as_whole(ids: pa.Array) -> pa.Array:
    """The id 12.0 as 12."""
    if not pc.any(pc.ends_with(ids, ".0")).as_py():
        return ids
    return pc.replace_substring_regex(ids, WHOLE_AS_FLOAT, r"\1")


def id_positions(wanted: pa.Array, ids: pa.Array) -> np.ndarray:
    """As `positions`, where 12.0 and 12 are one id unless both are listed."""
    places = positions(wanted, ids)
    absent = np.flatnonzero(places < 0)
    if len(absent):
        places[absent] = positions(as_whole(wanted.take(absent)), as_whole(ids))
    return places


def evenly_spaced(column: pd.Series, at_least: int) -> pd.Series:
    """A sample from all parts of the column, of fewer than twice `at_least` cells. A shorter column is kept whole."""
    stride = max(1, len(column) // at_least)
    return column.iloc[::stride]


def days(dates: pd.Series) -> np.ndarray:
    """Days since 1970, with NaN for a missing date."""
    return (dates.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def lowered(column: pd.Series) -> pa.Array:
    return pc.utf8_lower(pc.replace_substring(as_text(column), "\N{NO-BREAK SPACE}", " "))


def words_of(column: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Each word's row, and the words. A Chinese character counts as a word, since no spaces divide them."""
    spaced = pc.replace_substring_regex(lowered(column), r"(\p{Han})", r" \1 ")
    lists = pc.split_pattern_regex(spaced, r"[^\p{L}\p{M}\p{N}]+")
    words = pc.list_flatten(lists)
    filled = pc.not_equal(words, "")
    return pc.list_parent_indices(lists).filter(filled).to_numpy(), words.filter(filled)
