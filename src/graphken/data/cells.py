"""What the cells of a column mean: ids, numbers, dates or text."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.data.tables import Table
from graphken.errors import InputError

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat", "?", "-", "--", ".")
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
UNITS = r"[\s\x{a0}\x{202f}'’$€£¥%]"  # noqa: RUF001
EXPONENT = r"(?:[eE][-+]?\d+)?"
POINT_STYLE = rf"^[-+]?(?:\d*|[1-9]\d?\d?(?:,\d\d\d?)*,\d\d\d)(?:\.\d*)?{EXPONENT}$"
COMMA_STYLE = rf"^[-+]?(?:\d*|[1-9]\d?\d?(?:\.\d\d\d)+)(?:,\d*)?{EXPONENT}$"
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{4})",
    rf"\d\d?\.?[- ]{MONTH}[- ,]+\d\d+",
    rf"{MONTH} \d\d?,? \d+",
)
DATE_LIKE = rf"^(?:{'|'.join(DAYS)})(?:,?[ T]\d.*)?$"


def plain(value: Any) -> Any:
    """A cell as a Python value: None when blank, and an int for the 3.0 that pandas makes of 3."""
    value = value.item() if isinstance(value, np.generic) else value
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
    text = pc.utf8_trim_whitespace(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text)
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():  # An accent may be part of its letter, or follow it.
        text = pa.array([cell and unicodedata.normalize("NFC", cell) for cell in text.to_pylist()], pa.large_string())
    return pc.if_else(pc.equal(text, ""), None, text)


def positions(wanted: pa.Array, among: pa.Array) -> np.ndarray:
    """Where each wanted value stands, or -1."""
    return pc.index_in(wanted, among, skip_nulls=True).fill_null(-1).to_numpy().astype(np.int64)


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
    if lowered[given].isin(TRUTHS).all():
        return lowered.astype(object).map(TRUTHS).astype(float)
    values = text[given]
    sample = values.iloc[:: len(values) // 1000 + 1]
    if (sample.str.contains("^[A-Za-z]") & ~sample.str.contains(DATE_LIKE)).mean() > 0.5:  # Words need no closer look.
        return text
    for parse in (_dates, _numbers):
        parsed = parse(values, table, name)
        if parsed is not None:
            return parsed.reindex(column.index)
    return text


def _mostly(fits: pd.Series, values: pd.Series, table: Table, name: str, kind: str) -> bool:
    """Whether all values fit. A few that do not are typing errors, and reading the rest as text would lose them."""
    if not fits.all() and fits.mean() >= 0.9 and values.nunique() > 20:
        row = fits.idxmin()
        raise InputError(
            f"{table.name}, row {row}: {values[row]!r} is not a {kind} like the rest of {name!r}. "
            f"Correct it, leave it blank, or pass --ignore {name!r}."
        )
    return bool(fits.all())


def _numbers(values: pd.Series, table: Table, name: str) -> pd.Series | None:
    bare = values.str.replace(UNITS, "", regex=True).str.replace("\N{MINUS SIGN}", "-")
    bare = bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    has_digit = bare.str.contains(r"^[^eE]*\d")
    point, comma = (bare.str.contains(style) & has_digit for style in (POINT_STYLE, COMMA_STYLE))
    use_comma = comma.sum() > point.sum()
    if not _mostly(comma if use_comma else point, values, table, name, "number"):
        return None
    if point.all() and comma.all() and bare.str.contains("[.,]").any():
        # Such as 1,250 or 1.250: the separator between cells tells the file's convention.
        use_comma = table.separator == ";" and bool(bare.str.contains(",").any() or _has_decimal_commas(table))
    bare = bare.str.replace(".", "").str.replace(",", ".") if use_comma else bare.str.replace(",", "")
    return pd.Series(pc.cast(pa.array(bare), pa.float64()).to_numpy(), values.index).replace([np.inf, -np.inf], np.nan)


def _has_decimal_commas(table: Table) -> bool:
    return any(column.str.contains(r"^-?[\d.]+,\d+$").any() for _, column in table.frame.head(100).items())


def _dates(values: pd.Series, table: Table, name: str) -> pd.Series | None:
    if not _mostly(values.str.contains(DATE_LIKE), values, table, name, "date"):
        return None
    values = values.astype(object)
    dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
    if dates.isna().any():
        parts = values.str.extract(r"^(\d{1,2})[-/.](\d{1,2})[-/.]").dropna().astype(int)
        day_first, month_first = (parts > 12).any()
        if day_first == month_first and (parts[0] != parts[1]).any():
            row = (parts[0] != parts[1]).idxmax()
            raise InputError(
                f"{table.name}, row {row}: in {name!r}, {values[row]!r} could be day first or month first. "
                f"Write dates as year-month-day, or pass --ignore {name!r}."
            )
        year_first = values.str.match(r"\d{4}")
        for rows, order in ((year_first, False), (~year_first, bool(day_first))):
            dates = dates.fillna(
                pd.to_datetime(values[rows], format="mixed", dayfirst=order, errors="coerce", utc=True)
            )
    return _without_zone(dates) if _mostly(dates.notna(), values, table, name, "date") else None
