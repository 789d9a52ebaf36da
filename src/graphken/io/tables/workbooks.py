"""A sheet of an Excel or OpenDocument workbook, as the text of a CSV file."""

import csv
import io
import math
import re
import struct
import zipfile
import zlib
from pathlib import Path

from graphken.errors import InputError, listing
from graphken.io.archives import check_unpacked_size

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MOST_CELLS = 5 * 10**7  # between a sheet's corners, since the empty ones take memory too
FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')
ODS_TAG = re.compile(rb"<table:table(-row|-cell|)(?=[ />])([^>]*)>")
ODS_REPEATS = re.compile(rb'-repeated="(\d{1,12})"')
XLSB_CORNERS = b"\x94\x01\x10"  # starts the record of a sheet's first and last row and column


def sheet_as_csv(path: Path, role: str) -> str:
    """The sheet named after the table's role, such as `nodes`, or else the only one that holds a table."""
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        check_unpacked_size(path)
        _check_extent(path)
    try:
        with CalamineWorkbook.from_path(path) as book:
            every = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
            sheets = {name: sheet for name, sheet in every.items() if sheet.height}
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
    """An .xls sheet is too small to need this."""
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
    rows, columns = 0, {b"A"}
    for cell in FILLED_CELL.finditer(sheet):
        rows = max(rows, int(cell[2]))
        columns.add(cell[1])
    last = max(columns, key=lambda letters: (len(letters), letters))
    return rows, sum((letter - 64) * 26**place for place, letter in enumerate(last[::-1]))


def _xlsb_extent(sheet: bytes) -> tuple[int, int]:
    corners = sheet[:1024].partition(XLSB_CORNERS)[2] or bytes(16)
    _, last_row, _, last_column = struct.unpack_from("<4I", corners)
    return last_row + 1, last_column + 1


def _ods_extent(content: bytes) -> tuple[int, int]:
    """Of the largest sheet. Runs of like rows and cells are written once, with their length."""
    extents, row, column = [(0, 0)], 0, 0
    for tag in ODS_TAG.finditer(content):
        count = int(found[1]) if (found := ODS_REPEATS.search(tag[2])) else 1
        if not tag[1]:
            extents, row = [*extents, (0, 0)], 0
        elif tag[1] == b"-row":
            row, column = row + count, 0
        else:
            column += count
            if b"value-type" in tag[2]:
                extents[-1] = row, max(column, extents[-1][1])
    return max(extents, key=math.prod)
