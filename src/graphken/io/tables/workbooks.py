"""A sheet of an Excel or OpenDocument workbook, as the text of a CSV file."""

import csv
import io
import math
import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import Any

from graphken.errors import InputError, listing
from graphken.io.archives import check_unpacked_size

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_CELLS = 5 * 10**7  # between a sheet's corners, since the empty ones take memory too
FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')
ODS_TAG = re.compile(rb"<table:table(-row|-cell|)(?=[ />])([^>]*)>")
ODS_REPEATS = re.compile(rb'-repeated="(\d{1,12})"')
XLSB_CORNERS = b"\x94\x01\x10"  # starts the record of a sheet's first and last row and column
XLSB_HEAD_BYTES = 1024  # That record is looked for this far into a sheet.


def sheet_as_csv(path: Path, role: str) -> str:
    """The sheet named after the table's role, such as `nodes`, or else the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        check_unpacked_size(path)
        _check_extent(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
            rows = _rows_of_sheet(sheets, path, role)
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    margin = min(map(_leading_blanks, rows), default=0)
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row[margin:]) for row in rows)
    return text.getvalue()


def _rows_of_sheet(sheets: dict[str, Any], path: Path, role: str) -> list[list[Any]]:
    filled = [name for name, sheet in sheets.items() if sheet.height]
    if not filled:
        return []
    named_for_role = [name for name in filled if name.strip().casefold() in (role, f"{role}s")]
    tables = [name for name in filled if sheets[name].width > 1]  # Notes have one column.
    candidates = named_for_role or tables or filled
    if len(candidates) > 1:
        raise InputError(f"{path} has the sheets {listing(filled)}. Call the one to read {role + 's'!r}.")
    return sheets[candidates[0]].to_python(skip_empty_area=False)


def _leading_blanks(row: list[Any]) -> int:
    return next((place for place, cell in enumerate(row) if cell != ""), len(row))


def _as_typed(cell: Any) -> Any:
    """A workbook stores the id 7 as 7.0."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _check_extent(path: Path) -> None:
    """Refuse a sheet that would not fit in memory, before it is read. An .xls sheet is too small to need this."""
    measures = {
        r"xl/worksheets/[^/]+\.xml": _xlsx_extent,
        r"xl/worksheets/[^/]+\.bin": _xlsb_extent,
        "content.xml": _ods_extent,
    }
    try:
        with zipfile.ZipFile(path) as book:
            extents = [
                measure(book.read(name))
                for pattern, measure in measures.items()
                for name in filter(re.compile(pattern).fullmatch, book.namelist())
            ]
    except (struct.error, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}.") from error
    for rows, columns in extents:
        if rows * columns > MOST_CELLS:
            raise InputError(
                f"{path} has a sheet that reaches row {rows:,} and column {columns:,}, past the limit of "
                f"{MOST_CELLS:,} cells. Delete any stray cells, or save it as CSV."
            )


def _xlsx_extent(sheet: bytes) -> tuple[int, int]:
    last_row = 0
    column_letters = {b"A"}
    for cell in FILLED_CELL.finditer(sheet):
        last_row = max(last_row, int(cell[2]))
        column_letters.add(cell[1])
    return last_row, max(map(_column_number, column_letters))


def _column_number(letters: bytes) -> int:
    """A is 1, Z is 26 and AA is 27."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _xlsb_extent(sheet: bytes) -> tuple[int, int]:
    corners = sheet[:XLSB_HEAD_BYTES].partition(XLSB_CORNERS)[2]
    if not corners:
        return 1, 1
    _, last_row, _, last_column = struct.unpack_from("<4I", corners)
    return last_row + 1, last_column + 1


def _ods_extent(content: bytes) -> tuple[int, int]:
    """Of the largest sheet. Runs of like rows and cells are written once, with their length."""
    extents = [(0, 0)]
    row = column = 0
    for tag in ODS_TAG.finditer(content):
        part, attributes = tag.groups()
        repeats = ODS_REPEATS.search(attributes)
        count = int(repeats[1]) if repeats else 1
        if part == b"-row":
            row += count
            column = 0
        elif part == b"-cell":
            column += count
            if b"value-type" in attributes:
                extents[-1] = row, max(column, extents[-1][1])
        else:  # A new sheet starts.
            extents.append((0, 0))
            row = 0
    return max(extents, key=math.prod)
