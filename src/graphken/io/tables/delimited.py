"""From text with separators, as people save it, to a frame of text cells with the file's row numbers."""

import csv
import io
import re
import tempfile
from collections import Counter
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from graphken.errors import InputError, listing
from graphken.io.text_files import MAX_TEXT_BYTES

SAMPLE_LINES = 30
COMMENT = r"(?m:^[#%]+(?: .*|\r)?$)"
USUAL_NAMES = {"id", "source", "smiles"}


def cells_of(text: str, name: str, no_header: bool, separator: str = "") -> tuple[pd.DataFrame, str]:
    """The frame, and the separator that was given or found."""
    if not text.strip():
        raise InputError(f"{name} is empty. It needs a header row and a row for each item.")
    if text.startswith("```"):  # pasted from Markdown
        text = re.sub(r"(?m)^```.*$", "", text)
    separator = separator or _separator(text)
    header, header_row, end = _header(text, separator, no_header)
    if no_header:
        rows = csv.reader(stream := io.StringIO(text[:end], newline=""), delimiter=separator)
        header, header_row = [str(place) for place in range(1, len(header) + 1)], header_row - 1
        end = [0, *(stream.tell() for _ in rows)][header_row]
    names, body = column_names(header, name), text[end:].rstrip("\r\n\x1a") + "\n"
    try:
        cells = _parse(body, separator, names)
    except pa.ArrowInvalid:
        cells = _parse(_evened(body, separator, len(names), name, header_row), separator, names)
    if '"' in body and cells.num_rows < body.count("\n"):
        _evened(body, separator, len(names), name, header_row)  # An open quote would swallow the rows after it.
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(pd.RangeIndex(cells.num_rows) + header_row + 1)
    blank = np.ones(len(frame), bool)
    for column in names:
        if blank.any():
            blank &= (frame[column].str.strip() == "").to_numpy(bool)
    return frame[~blank] if blank.any() else frame, separator


def column_names(header: list[str], table_name: str) -> list[str]:
    names = [cell.strip() or f"column {place}" for place, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{table_name} has more than one column called {listing(repeated)}. "
            "Its first row must give each column a name of its own, or else pass --no-header."
        )
    return names


def without_comments(text: str) -> str:
    """Edge lists have lines that start with "# " or "% ". They become blank, unless one holds the header."""
    if "#" not in text and "%" not in text:
        return text
    text = re.sub(r"(?im)^[#%] *(?=source\W+target\b)", "", text, count=1)
    return re.sub(rf'("[^"]*")|{COMMENT}', r"\1", text) if re.search(COMMENT, text) else text


def _separator(text: str) -> str:
    unquoted = re.sub(r'"[^"]*("|$)', "x", text[: 2**20])  # A sample cut inside quotes would mislead the sniffer.
    unquoted = re.sub(r" \|[^\s|][^|\n]*\|(?![^\s,;])", "", unquoted)  # So would the bars of an extended SMILES.
    lines = list(islice(filter(str.strip, io.StringIO(unquoted, newline=None)), SAMPLE_LINES))
    if all(re.fullmatch(r"[^\s,;|]+( [^\s,;|]+)+\s*", line) for line in lines):
        return " "  # Edge lists often use spaces, which the sniffer does not try.
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder) / "sample.csv"
        sample.write_text("".join(lines), encoding="utf-8")
        settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
        with duckdb.connect(config=settings) as connection:  # type: ignore[arg-type]
            query = """select Delimiter from sniff_csv(?, all_varchar = true, null_padding = true,
                       ignore_errors = true, quote = '"', escape = '"', comment = '')"""
            return connection.execute(query, [str(sample)]).fetchall()[0][0]


def _header(text: str, separator: str, no_header: bool) -> tuple[list[str], int, int]:
    """The header's cells, its row number, and where the text goes on. Titles, comments and blanks come before it."""
    stream = io.StringIO(text[: 2**22], newline="")
    rows = [(cells, stream.tell()) for cells in islice(csv.reader(stream, delimiter=separator), SAMPLE_LINES)]
    usual = Counter(len(cells) for cells, _ in rows if len(cells) > 1).most_common(1)
    width = usual[0][0] if usual else 1
    for number, (cells, end) in enumerate(rows, 1):
        filled = [place for place, cell in enumerate(cells) if cell.strip()]
        later = [row for row, _ in rows[number:]]
        comment = len(cells) != width and "".join(cells).startswith("#" if len(cells) == 1 else "# ")
        # With no header to come, a row of one cell may be data, so only a gap after it makes it a title.
        alone = filled == [0] and (cells[0].startswith("# ") or not (no_header and later and "".join(later[0]).strip()))
        pair = filled == [0, 1] and not no_header and _above_header(cells, later)
        title = width > 1 and (comment or alone or pair)
        if filled and not title and not cells[0].startswith("sep="):
            return cells + [""] * (width - len(cells)) * no_header, number, end
    raise csv.Error(f"no header in its first {SAMPLE_LINES} rows")


def _above_header(pair: list[str], later: list[list[str]]) -> bool:
    """Whether two cells are such as "Exported, 1 May": a wider row follows, with a usual name or after a gap."""
    rows = [{cell.strip().casefold() for cell in cells} - {""} for cells in (pair, *later)]
    wider = next((place for place, names in enumerate(rows) if len(names) > 2), 0)
    after_gap = not rows[wider - 1] and 2 * sum(len(names) > 2 for names in rows[wider:]) > len(rows)
    return bool(wider and not rows[0] & USUAL_NAMES and (rows[wider] & USUAL_NAMES or after_gap))


def _parse(body: str, separator: str, names: list[str]) -> pa.Table:
    """Every cell as text, since guessed types would turn the id 007 into 7."""
    return pyarrow.csv.read_csv(
        pa.py_buffer(body.encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=2**25),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _evened(body: str, separator: str, width: int, name: str, header_row: int) -> str:
    """The same rows with the blank cells that people leave off the end, or add to it, put right."""
    csv.field_size_limit(MAX_TEXT_BYTES)
    evened = io.StringIO()
    writer, row = csv.writer(evened, delimiter=separator), header_row
    try:
        for cells in csv.reader(io.StringIO(body, newline=""), delimiter=separator, strict=True):
            row += 1
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{name}, row {row} has {len(cells)} cells but the header (row {header_row}) has {width}. "
                    f"Give every column a name, and put quotes around any value that contains {separator!r}."
                )
            writer.writerow(cells[:width] + [""] * (width - len(cells)))
    except csv.Error as error:
        raise InputError(f"{name}, row {row + 1} has a quote that is not closed properly. Close it.") from error
    return evened.getvalue()
