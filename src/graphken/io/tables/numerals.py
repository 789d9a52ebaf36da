"""Numbers as people write them: with decimal commas, thousands separators, currencies and units."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphken.core.cells import evenly_spaced
from graphken.errors import InputError, listing
from graphken.io.tables.table import Table

SIGNS = r"[\s\x{a0}\x{202f}'’\p{Sc}%]"  # noqa: RUF001
EXPONENT = r"(?:[eE][-+]?\d+)?"
POINT_STYLE = rf"^[-+]?(?:\d*|[1-9]\d?\d?(?:,\d\d\d?)*,\d\d\d)(?:\.\d*)?{EXPONENT}$"
COMMA_STYLE = rf"^[-+]?(?:\d*|[1-9]\d?\d?(?:\.\d\d\d)+)(?:,\d*)?{EXPONENT}$"
NUMBER = r"[-+]?\d[\d.,]*"
CURRENCY = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|SGD|HKD|AED|TRY"
# Without a space or a decimal mark, 12B is more likely a code than a measurement.
WITH_UNIT = re.compile(rf"({CURRENCY}) {NUMBER}|[-+]?\d+(?:[\d.,]*\s|[.,][\d.,]*\d)((?:[^\W\d]|°)[^\s\d]{{0,7}})")
MOST_LEVELS = 100  # Up to so many distinct values, a column that is not all numbers does well as a category.
SAMPLE_CELLS = 500  # A column's style is judged from at least this many cells.
MOST_MIXED_UNITS = 4  # In a column of many measurements, more endings than this are codes and not units.
FEWEST_GROUPED = 5  # It takes this many cells such as 3.650 to show that the mark groups thousands.
ROWS_FOR_STYLE = 100  # The other columns are searched this far for a decimal comma.


def without_unit(values: pd.Series, table: Table, name: str) -> pd.Series:
    """12.50 EUR as 12.50, if the column has one unit."""
    sample = evenly_spaced(values, SAMPLE_CELLS).drop_duplicates()
    written_units = [match[1] or match[2] for match in map(WITH_UNIT.fullmatch, sample) if match]
    if len(written_units) <= len(sample) / 2:
        return values
    units = sorted(set(map(_singular, written_units)))
    if len(units) == 1:
        unit = units[0]
        return values.str.removeprefix(unit).str.removesuffix(f"{unit}s").str.removesuffix(unit)
    if len(written_units) > MOST_LEVELS and len(units) <= MOST_MIXED_UNITS:
        raise InputError(
            f"{table.name}: {name!r} mixes the units {listing(units)}. Use one, or pass --ignore {name!r}."
        )
    return values


def _singular(unit: str) -> str:
    """Days are day, but ms is not m."""
    return unit.removesuffix("s") if len(unit) > 2 else unit


def parsed(values: pd.Series, table: Table) -> pd.Series:
    """Floats, in the style that more of the values fit, and NaN for the others."""
    bare = _without_signs(values)
    has_digit = bare.str.contains(r"^[^eE]*\d")
    fits_point_style = bare.str.contains(POINT_STYLE) & has_digit
    fits_comma_style = bare.str.contains(COMMA_STYLE) & has_digit
    if fits_point_style.all() and fits_comma_style.all() and bare.str.contains("[.,]").any():
        decimal_commas = _has_decimal_commas(bare, table)
    else:
        decimal_commas = fits_comma_style.sum() > fits_point_style.sum()
    if decimal_commas:
        standard = bare.str.replace(".", "").str.replace(",", ".").where(fits_comma_style)
    else:
        standard = bare.str.replace(",", "").where(fits_point_style)
    numbers = pc.cast(pa.array(standard), pa.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), values.index)


def _without_signs(values: pd.Series) -> pd.Series:
    """No currency signs or spaces, and a leading hyphen for every way of writing a negative number."""
    bare = values.str.replace(SIGNS, "", regex=True)
    bare = bare.str.replace("\N{MINUS SIGN}", "-")
    bare = bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # (3), as in accounts
    return bare.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)  # 3-


def in_thousands(values: pd.Series, mark: str) -> bool:
    """Whether 3.650 stands beside 762. Had they decimals, they would be 3.65 and 762, or 3.650 and 762.000."""
    cells = pc.unique(pa.array(evenly_spaced(values, SAMPLE_CELLS)))

    def count(pattern: str) -> int:
        return pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py()

    first_group = rf"^[-+]?[1-9]\d?\d?[{mark}]"
    if not count(rf"{first_group}\d\d0$"):  # no trailing zero
        return False
    if not count(r"^[-+]?[1-9]\d*$"):  # no number without the mark
        return False
    grouped = count(rf"{first_group}\d\d\d$")
    return grouped >= FEWEST_GROUPED and grouped == count(f"[{mark}]")


def _has_decimal_commas(values: pd.Series, table: Table) -> bool:
    """For such as 1,250 or 1.250. If the column does not tell, the separator between cells does."""
    if table.separator != "," and in_thousands(values, "."):
        return True
    if in_thousands(values, ",") or table.separator != ";":
        return False
    if values.str.contains(",").any():
        return True
    first_rows = table.frame.head(ROWS_FOR_STYLE)
    return any(column.str.contains(r"^-?[\d.]+,\d+\W*$").any() for _, column in first_rows.items())
