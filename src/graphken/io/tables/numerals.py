"""Numbers as people write them: with decimal commas, thousands separators, currencies and units."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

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


def sample_of(values: pd.Series) -> pd.Series:
    return values.iloc[:: len(values) // 1000 + 1]


def without_unit(values: pd.Series, table: Table, name: str) -> pd.Series:
    """12.50 EUR as 12.50, if the column has one unit."""
    sample = sample_of(values).drop_duplicates()
    found = [match[1] or match[2] for match in map(WITH_UNIT.fullmatch, sample) if match]
    units = sorted({unit.removesuffix("s") if len(unit) > 2 else unit for unit in found})
    if 2 * len(found) <= len(sample) or len(units) > (4 if len(found) > MOST_LEVELS else 1):
        return values
    if len(units) > 1:
        raise InputError(
            f"{table.name}: {name!r} mixes the units {listing(units)}. Use one, or pass --ignore {name!r}."
        )
    return values.str.removeprefix(units[0]).str.removesuffix(f"{units[0]}s").str.removesuffix(units[0])


def parsed(values: pd.Series, table: Table) -> pd.Series:
    """Floats, in the style that more of the values fit, and NaN for the others."""
    bare = values.str.replace(SIGNS, "", regex=True).str.replace("\N{MINUS SIGN}", "-")
    bare = bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    has_digit = bare.str.contains(r"^[^eE]*\d")
    point, comma = (bare.str.contains(style) & has_digit for style in (POINT_STYLE, COMMA_STYLE))
    use_comma = comma.sum() > point.sum()
    if point.all() and comma.all() and bare.str.contains("[.,]").any():
        use_comma = _has_decimal_commas(bare, table)
    bare = bare.str.replace(".", "").str.replace(",", ".") if use_comma else bare.str.replace(",", "")
    numbers = pc.cast(pa.array(bare.where(comma if use_comma else point)), pa.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), values.index)


def in_thousands(values: pd.Series, mark: str) -> bool:
    """Whether 3.650 stands beside 762. Had they decimals, they would be 3.65 and 762, or 3.650 and 762.000."""
    cells = pc.unique(pa.array(sample_of(values)))

    def count(pattern: str) -> int:
        return pc.sum(pc.match_substring_regex(cells, pattern), min_count=0).as_py()

    first = rf"^[-+]?[1-9]\d?\d?[{mark}]"
    if not (count(rf"{first}\d\d0$") and count(r"^[-+]?[1-9]\d*$")):
        return False
    return count(rf"{first}\d\d\d$") == count(f"[{mark}]") >= 5


def _has_decimal_commas(values: pd.Series, table: Table) -> bool:
    """For such as 1,250 or 1.250. If the column does not tell, the separator between cells does."""
    by_points = table.separator != "," and in_thousands(values, ".")
    if by_points or in_thousands(values, ",") or table.separator != ";":
        return by_points
    first_rows = (column for _, column in table.frame.head(100).items())
    return values.str.contains(",").any() or any(own.str.contains(r"^-?[\d.]+,\d+\W*$").any() for own in first_rows)
