"""A sheet of an Excel or OpenDocument workbook, as the text of a CSV file."""

import csv
import io
import re
import zipfile
import zlib
from pathlib import Path

from graphken.data.archives import check_unpacked_size
from graphken.errors import InputError, listing

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_CELLS = 10**8  # between a sheet's corners, since the empty ones take memory too
FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def sheet_as_csv(path: Path, role: str) -> str:
    """The sheet named after the table's role, such as `nodes`, or else the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        check_unpacked_size(path)
        _check_extent(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: sheet for name in book.sheet_names if (sheet := book.get_sheet_by_name(name)).height}
            named = [name for name in sheets if name.strip().casefold() in (role, f"{role}s")]
            named = named or [name for name, sheet in sheets.items() if sheet.width > 1]  # Notes have one column.
            if len(named or sheets) > 1:
                raise InputError(f"{path} has the sheets {listing(sheets)}. Call the one to read {role + 's'!r}.")
            rows = sheets[(named or list(sheets))[0]].to_python(skip_empty_area=False) if sheets else []
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    first = min((next((place for place, cell in enumerate(row) if cell != ""), len(row)) for row in rows), default=0)
    text = io.StringIO()
    whole = (
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row[first:]] for row in rows
    )
    csv.writer(text).writerows(whole)
    return text.getvalue()


def _check_extent(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as book:
            for name in (name for name in book.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)):
                rows, columns = 0, {b"A"}
                for cell in FILLED_CELL.finditer(book.read(name)):
                    rows = max(rows, int(cell[2]))
                    columns.add(cell[1])
                last = max(columns, key=lambda letters: (len(letters), letters))
                if rows * sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1])) > MOST_CELLS:
                    raise InputError(
                        f"{path} has a sheet that reaches column {last.decode()} and row {rows:,}, past the limit of "
                        f"{MOST_CELLS:,} cells. Delete any stray cells, or save it as CSV."
                    )
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
