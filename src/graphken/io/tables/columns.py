"""What the cells of a column mean: numbers, dates or text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.core.cells import MISSING, TRUTHS, as_text
from graphken.errors import InputError
from graphken.io.tables import numerals
from graphken.io.tables.table import Table

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})",
    rf"\d\d?\.?[- ]{MONTH}[- ,]+\d\d+",
    rf"{MONTH} \d\d?,? \d+",
)
DATE_LIKE = rf"^(?:{'|'.join(DAYS)})(?:,?[ T]\d.*)?$"


def typed(table: Table, name: str) -> pd.Series:
    """The column as floats, dates or text, with missing values as NaN, NaT or NA."""
    column = table.frame[name]
    if column.dtype.kind == "M":
        return _without_zone(pd.to_datetime(column, utc=True))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _text_series(as_text(column), column)
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
    else:
        numbers = _cast(pa.array(column), pa.float64()) if table.separator in (",", "\t") else None
        if numbers is not None and table.separator == "\t" and numerals.in_thousands(column, "."):
            numbers = None
    if numbers is None:
        return _from_text(table, name)
    if np.isinf(numbers).any():
        raise InputError(
            f"{table.place(int(np.isinf(numbers).argmax()))}: {name!r} is infinite. "
            "Give a number, or leave the cell blank if it is missing."
        )
    return pd.Series(numbers, column.index, copy=False)


def _cast(cells: pa.Array, kind: pa.DataType) -> np.ndarray | None:
    """The quick way for a clean column, which matters with thousands of columns or millions of rows."""
    try:
        pc.cast(cells[:100], kind)  # Arrow goes on after a cell that fails, and slowly.
        return pc.cast(cells, kind).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _text_series(text: pa.Array, like: pd.Series) -> pd.Series:
    return pd.Series(pd.arrays.ArrowExtensionArray(text), like.index)


def _without_zone(dates: pd.Series) -> pd.Series:
    return dates.dt.tz_localize(None).astype("datetime64[us]")


def _from_text(table: Table, name: str) -> pd.Series:
    column = table.frame[name]
    if column.dtype == object and column.map(lambda cell: isinstance(cell, list | np.ndarray)).any():
        raise InputError(f"{table.name}: {name!r} holds lists. Pass vectors with --features, or --ignore {name!r}.")
    cells = as_text(column)
    if cells.null_count < len(cells) and (dates := _cast(cells, pa.timestamp("us"))) is not None:
        return pd.Series(dates, column.index)
    text = _text_series(cells, column)
    lowered = text.str.lower()
    given = text.notna() & ~lowered.isin(MISSING)
    if not given.any() and text.nunique() > 1:
        return text
    if lowered[given].isin(TRUTHS).all():
        return lowered.astype(object).map(TRUTHS).astype(float)
    values = text[given]
    sample = numerals.sample_of(values).drop_duplicates()
    words = sample.str.contains("^[A-Za-z]") & ~sample.str.contains(rf"{DATE_LIKE}|^(?:{numerals.CURRENCY}) ")
    if words.mean() > 0.5:  # These need no closer look.
        return text
    for parse in (_dates, _numbers):
        parsed = parse(values, table, name)
        if parsed is not None:
            return parsed.reindex(column.index)
    return text


def _mostly(fits: pd.Series, values: pd.Series, table: Table, name: str, kind: str) -> bool:
    """Whether all values fit. A few that do not are typing errors, and reading the rest as text would lose them."""
    if fits.all() or not fits.any():
        return bool(fits.all())
    distinct = values[fits].nunique()
    few_words = distinct > max(numerals.MOST_LEVELS, 9 * values[~fits].nunique())
    if few_words or (distinct >= 20 and fits.mean() >= 0.9):
        row = fits.idxmin()
        raise InputError(
            f"{table.name}, row {row}: {values[row]!r} is not a {kind} like the rest of {name!r}. "
            f"Correct it, leave it blank, or pass --ignore {name!r}."
        )
    return False


def _numbers(values: pd.Series, table: Table, name: str) -> pd.Series | None:
    numbers = numerals.parsed(numerals.without_unit(values, table, name), table)
    fit = _mostly(numbers.notna(), values, table, name, "number")
    return numbers.replace([np.inf, -np.inf], np.nan) if fit else None


def _dates(values: pd.Series, table: Table, name: str) -> pd.Series | None:
    if not _mostly(values.str.contains(DATE_LIKE), values, table, name, "date"):
        return None
    # Dates in other styles than ISO's parse slowly, and pandas refuses zones with names such as CET.
    distinct = values.drop_duplicates().str.replace(r"(\d) [A-Z]{3,4}$", r"\1", regex=True).astype(object)
    dates = pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True)
    if dates.isna().any():
        parts = distinct.str.extract(r"^(\d{1,2})[-/.](\d{1,2})[-/.]").dropna().astype(int)
        day_first, month_first = (parts > 12).any()
        if day_first == month_first and (parts[0] != parts[1]).any():
            row = (parts[0] != parts[1]).idxmax()
            raise InputError(
                f"{table.name}, row {row}: in {name!r}, {values[row]!r} could be day first or month first. "
                f"Write dates as year-month-day, or pass --ignore {name!r}."
            )
        year_first = distinct.str.match(r"\d{4}")
        for rows, order in ((year_first, False), (~year_first, bool(day_first))):
            dates = dates.fillna(
                pd.to_datetime(distinct[rows], format="mixed", dayfirst=order, errors="coerce", utc=True)
            )
    dates = _without_zone(dates).iloc[pd.factorize(values)[0]].set_axis(values.index)
    return dates if _mostly(dates.notna(), values, table, name, "date") else None
