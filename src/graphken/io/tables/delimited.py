"""From text with separators, as people save it, to a frame of text cells with the file's row numbers."""

import csv
import io
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from graphken.errors import InputError
from graphken.io.options import FileFormat
from graphken.io.tables.headers import Header, column_names, find_header
from graphken.io.tables.separators import separator_of
from graphken.io.text_files import MAX_TEXT_BYTES

COMMENT = r"(?m:^[#%]+(?: .*|\r)?$)"
BLOCK_BYTES = 2**25  # Arrow parses this much at a time, and a row must fit in it.
DOS_END_OF_FILE = "\x1a"


def cells_of(text: str, name: str, file_format: FileFormat) -> tuple[pd.DataFrame, str]:
    """The frame, and the separator that was given or found."""
    if not text.strip():
        raise InputError(f"{name} is empty. It needs a header row and a row for each item.")
    if text.startswith("```"):  # pasted from Markdown
        text = re.sub(r"(?m)^```.*$", "", text)
    separator = file_format.separator or separator_of(text)
    header = find_header(text, separator, file_format.no_header)
    names = column_names(header.cells, name)
    body = text[header.end :].rstrip("\r\n" + DOS_END_OF_FILE) + "\n"
    try:
        cells = _parse(body, separator, names)
    except pa.ArrowInvalid:
        cells = _parse(_evened(body, separator, header, name), separator, names)
    if '"' in body and cells.num_rows < body.count("\n"):
        _evened(body, separator, header, name)  # It refuses an open quote, which would swallow the rows after it.
    row_numbers = pd.RangeIndex(cells.num_rows) + header.row + 1
    frame = cells.to_pandas(types_mapper=pd.ArrowDtype).set_axis(row_numbers)
    return _without_blank_rows(frame), separator


def without_comments(text: str) -> str:
    """Edge lists have lines that start with "# " or "% ". They become blank, unless one holds the header."""
    if "#" not in text and "%" not in text:
        return text
    text = re.sub(r"(?im)^[#%] *(?=source\W+target\b)", "", text, count=1)
    if not re.search(COMMENT, text):
        return text
    return re.sub(rf'("[^"]*")|{COMMENT}', r"\1", text)  # Quoted text is put back as it is.


def _parse(body: str, separator: str, names: list[str]) -> pa.Table:
    """Every cell as text, since guessed types would turn the id 007 into 7."""
    return pyarrow.csv.read_csv(
        pa.py_buffer(body.encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _evened(body: str, separator: str, header: Header, name: str) -> str:
    """The same rows with the blank cells that people leave off the end, or add to it, put right."""
    csv.field_size_limit(MAX_TEXT_BYTES)
    evened = io.StringIO()
    writer = csv.writer(evened, delimiter=separator)
    width = len(header.cells)
    row = header.row
    try:
        for cells in csv.reader(io.StringIO(body, newline=""), delimiter=separator, strict=True):
            row += 1
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{name}, row {row} has {len(cells)} cells but the header (row {header.row}) has {width}. "
                    f"Give every column a name, and put quotes around any value that contains {separator!r}."
                )
            writer.writerow(cells[:width] + [""] * (width - len(cells)))
    except csv.Error as error:
        raise InputError(f"{name}, row {row + 1} has a quote that is not closed properly. Close it.") from error
    return evened.getvalue()


def _without_blank_rows(frame: pd.DataFrame) -> pd.DataFrame:
    blank = np.ones(len(frame), bool)
    for name in frame.columns:
        blank &= (frame[name].str.strip() == "").to_numpy(bool)
        if not blank.any():  # The first column usually settles it.
            return frame
    return frame[~blank]
