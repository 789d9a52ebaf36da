"""What the cells of a column mean: numbers, dates or text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.core.cells import MISSING, TRUTHS, as_text, evenly_spaced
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
MONTHS = 12
TRIAL_CELLS = 100  # A cast is tried on this many cells before the whole column.

# When the cells that do not fit a column's kind are typing errors, and not a sign that it holds text:
FITTING_PER_MISFIT = 9  # among many distinct values, more than this many fit for each that does not;
FEWEST_DISTINCT = 20  # or at least this many distinct values fit,
FITTING_SHARE = 0.9  # and they make up this share of the cells.


def typed(table: Table, name: str) -> pd.Series:
    """The column as floats, dates or text, with missing values as NaN, NaT or NA."""
    column = table.frame[name]
    if column.dtype.kind == "M":
        return _without_zone(pd.to_datetime(column, utc=True))
    if isinstance(column.dtype, pd.CategoricalDtype):
        return _text_series(as_text(column), column)
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    numbers = _plain_numbers(column, table.separator)
    if numbers is None:
        return _from_text(table, name)
    if np.isinf(numbers).any():
        raise InputError(
            f"{table.place(int(np.isinf(numbers).argmax()))}: {name!r} is infinite. "
            "Give a number, or leave the cell blank if it is missing."
        )
    return pd.Series(numbers, column.index, copy=False)


def _plain_numbers(column: pd.Series, separator: str) -> np.ndarray | None:
    """The column's numbers, if it needs no closer look."""
    if column.dtype.kind in "biuf":
        precision = np.float32 if column.dtype == np.float32 else float
        return column.to_numpy(precision, na_value=np.nan)
    if separator not in (",", "\t"):
        return None
    numbers = _cast(pa.array(column), pa.float64())
    if numbers is not None and separator == "\t" and numerals.in_thousands(column, "."):
        return None
    return numbers


def _cast(cells: pa.Array, kind: pa.DataType) -> np.ndarray | None:
    """The quick way for a clean column, which matters with thousands of columns or millions of rows."""
    try:
        pc.cast(cells[:TRIAL_CELLS], kind)  # Arrow goes on after a cell that fails, and slowly.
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
    if cells.null_count < len(cells):
        iso_dates = _cast(cells, pa.timestamp("us"))
        if iso_dates is not None:
            return pd.Series(iso_dates, column.index)
    text = _text_series(cells, column)
    lowered = text.str.lower()
    given = text.notna() & ~lowered.isin(MISSING)
    if not given.any() and text.nunique() > 1:  # Words such as "none" and "unknown" are its categories.
        return text
    if lowered[given].isin(TRUTHS).all():
        return lowered.astype(object).map(TRUTHS).astype(float)
    values = text[given]
    if _mostly_words(values):
        return text
    for parse in (_dates, _numbers):
        parsed = parse(values, table, name)
        if parsed is not None:
            return parsed.reindex(column.index)
    return text


def _mostly_words(values: pd.Series) -> bool:
    """A quick test that spares most text columns the search for dates and numbers."""
    sample = evenly_spaced(values, numerals.SAMPLE_CELLS).drop_duplicates()
    starts_with_letter = sample.str.contains("^[A-Za-z]")
    is_date_or_amount = sample.str.contains(rf"{DATE_LIKE}|^(?:{numerals.CURRENCY}) ")
    return (starts_with_letter & ~is_date_or_amount).mean() > 0.5


def _all_fit(fits: pd.Series, values: pd.Series, table: Table, name: str, kind: str) -> bool:
    """A few values that do not fit are typing errors. They raise, since reading the rest as text would lose it."""
    if fits.all():
        return True
    if not fits.any():
        return False
    distinct = values[fits].nunique()
    few_distinct_misfits = distinct > max(numerals.MOST_LEVELS, FITTING_PER_MISFIT * values[~fits].nunique())
    few_misfit_cells = distinct >= FEWEST_DISTINCT and fits.mean() >= FITTING_SHARE
    if few_distinct_misfits or few_misfit_cells:
        row = fits.idxmin()
        raise InputError(
            f"{table.name}, row {row}: {values[row]!r} is not a {kind} like the rest of {name!r}. "
            f"Correct it, leave it blank, or pass --ignore {name!r}."
        )
    return False


def _numbers(values: pd.Series, table: Table, name: str) -> pd.Series | None:
    numbers = numerals.parsed(numerals.without_unit(values, table, name), table)
    if not _all_fit(numbers.notna(), values, table, name, "number"):
        return None
    return numbers.replace([np.inf, -np.inf], np.nan)


def _dates(values: pd.Series, table: Table, name: str) -> pd.Series | None:
    if not _all_fit(values.str.contains(DATE_LIKE), values, table, name, "date"):
        return None
    # Dates in other styles than ISO's parse slowly, and pandas refuses zones with names such as CET.
    distinct = values.drop_duplicates().str.replace(r"(\d) [A-Z]{3,4}$", r"\1", regex=True).astype(object)
    dates = pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True)
    if dates.isna().any():
        day_first = _is_day_first(distinct, values, table, name)
        year_first = distinct.str.match(r"\d{4}")
        dates = dates.fillna(_in_any_style(distinct[year_first], day_first=False))
        dates = dates.fillna(_in_any_style(distinct[~year_first], day_first))
    place_in_distinct = pd.factorize(values)[0]
    dates = _without_zone(dates).iloc[place_in_distinct].set_axis(values.index)
    return dates if _all_fit(dates.notna(), values, table, name, "date") else None


def _in_any_style(dates: pd.Series, day_first: bool) -> pd.Series:
    return pd.to_datetime(dates, format="mixed", dayfirst=day_first, errors="coerce", utc=True)


def _is_day_first(distinct: pd.Series, values: pd.Series, table: Table, name: str) -> bool:
    """A number that is too large for a month tells which of the first two is the day."""
    parts = distinct.str.extract(r"^(\d{1,2})[-/.](\d{1,2})[-/.]").dropna().astype(int)
    day_first, month_first = (parts > MONTHS).any()
    order_matters = parts[0] != parts[1]
    if day_first == month_first and order_matters.any():
        row = order_matters.idxmax()
        raise InputError(
            f"{table.name}, row {row}: in {name!r}, {values[row]!r} could be day first or month first. "
            f"Write dates as year-month-day, or pass --ignore {name!r}."
        )
    return bool(day_first)
