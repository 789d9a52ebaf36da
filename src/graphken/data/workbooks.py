"""A sheet of an Excel or OpenDocument workbook, as the text of a CSV file."""

import csv
import io
import zipfile
from pathlib import Path

from graphken.data.archives import check_unpacked_size
from graphken.errors import InputError, listing

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def sheet_as_csv(path: Path, role: str) -> str:
    """The sheet named after the table's role, such as `nodes`, or else the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        check_unpacked_size(path)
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
