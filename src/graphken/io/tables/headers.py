"""Where a text table's header is, and what its columns are called."""

import csv
import io
from collections import Counter
from itertools import islice
from typing import NamedTuple

from graphken.errors import InputError, listing

SAMPLE_ROWS = 30
SAMPLE_CHARACTERS = 2**22
USUAL_NAMES = {"id", "source", "smiles"}


class Header(NamedTuple):
    cells: list[str]
    row: int  # counting from 1
    end: int  # the place in the text where the data starts


def find_header(text: str, separator: str, no_header: bool) -> Header:
    """Titles, comments and blank rows come before it. With `no_header`, one is made up that ends before the data."""
    rows, row_starts = _first_rows(text, separator)
    width = _usual_width(rows)
    for place, cells in enumerate(rows):
        if _is_blank(cells) or cells[0].startswith("sep="):
            continue
        if width > 1 and _is_title(cells, rows[place + 1 :], width, no_header):
            continue
        if no_header:
            numbers = [str(column + 1) for column in range(max(width, len(cells)))]
            return Header(numbers, row=place, end=row_starts[place])
        return Header(cells, row=place + 1, end=row_starts[place + 1])
    raise csv.Error(f"no header in its first {SAMPLE_ROWS} rows")


def column_names(header: list[str], table_name: str) -> list[str]:
    names = [cell.strip() or f"column {place}" for place, cell in enumerate(header, 1)]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"{table_name} has more than one column called {listing(repeated)}. "
            "Its first row must give each column a name of its own, or else pass --no-header."
        )
    return names


def _first_rows(text: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and where in the text each of them and the one after the last starts."""
    sample = text[:SAMPLE_CHARACTERS]
    stream = io.StringIO(sample, newline="")
    empty_lines = len(sample) - len(sample.lstrip("\n"))  # Comments become these, and may be many.
    rows = []
    row_starts = [0]
    for cells in islice(csv.reader(stream, delimiter=separator), empty_lines + SAMPLE_ROWS):
        rows.append(cells)
        row_starts.append(stream.tell())
    return rows, row_starts


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _is_title(cells: list[str], later_rows: list[list[str]], width: int, no_header: bool) -> bool:
    comment_mark = "#" if len(cells) == 1 else "# "
    if len(cells) != width and "".join(cells).startswith(comment_mark):
        return True
    filled = [place for place, cell in enumerate(cells) if cell.strip()]
    if filled == [0]:
        # With no header to come, a row of one cell may be data, so only a gap after it makes it a title.
        may_be_data = no_header and bool(later_rows) and not _is_blank(later_rows[0])
        return cells[0].startswith("# ") or not may_be_data
    return filled == [0, 1] and not no_header and _stands_above_header(cells, later_rows)


def _stands_above_header(pair: list[str], later_rows: list[list[str]]) -> bool:
    """Whether two cells are such as "Exported, 1 May": a wider row follows, with a usual name or after a gap."""
    rows = [{cell.strip().casefold() for cell in cells} - {""} for cells in (pair, *later_rows)]
    wider = [place for place, names in enumerate(rows) if len(names) > 2]
    if not wider or rows[0] & USUAL_NAMES:
        return False
    first_wider = wider[0]
    if rows[first_wider] & USUAL_NAMES:
        return True
    after_gap = not rows[first_wider - 1]
    return after_gap and len(wider) > len(rows) / 2
