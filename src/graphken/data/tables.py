"""A user's table, from a file or a data frame, with the file's own row numbers as its index."""

import codecs
import csv
import gzip
import io
import re
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import charset_normalizer
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from graphken.data import workbooks
from graphken.errors import InputError, listing

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame
MAX_TEXT_BYTES = 2**31 - 1
LARGE_PARQUET = 2**23  # bytes
SAMPLE_LINES = 30


class AbsentColumn(InputError):
    def __init__(self, message: str, option: str = "", column: str = "") -> None:
        super().__init__(message)
        self.keyword, self.column = option.removeprefix("--"), column


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    name: str
    separator: str = ""  # empty unless the cells were read as text
    no_header: bool = False

    def find(self, column: str) -> str | None:
        """The column of that name, in any letter case."""
        if column in self.frame.columns:
            return column
        matches = [name for name in self.frame.columns if name.casefold() == str(column).strip().casefold()]
        if len(matches) > 1:
            raise InputError(f"{self.name}: {column!r} could mean {listing(matches)}. Give the exact name.")
        return matches[0] if matches else self.frame.columns[-1] if column == "last" and self.no_header else None

    def require(self, column: str, option: str) -> str:
        found = self.find(column)
        if found is None:
            raise AbsentColumn(
                f"{self.name} has no column {column!r}. Its columns are {listing(self.frame.columns)}; "
                f"name the right one with {option}.",
                option,
                column,
            )
        return found

    def place(self, position: int) -> str:
        return f"{self.name}, row {self.frame.index[position]}"

    def __len__(self) -> int:
        return len(self.frame)

    def only(self, columns: list[str]) -> "Table":
        """A table in memory that has at least these columns."""
        return self

    def chunks(self, column: str, size: int) -> Iterator[tuple[int, pd.Series]]:
        """A column in pieces, each with the position of its first row."""
        return ((start, self.frame[column].iloc[start : start + size]) for start in range(0, len(self), size))


@dataclass(frozen=True, eq=False)
class ParquetTable(Table):
    """A large file that is read column by column. Its `frame` has the columns and no rows."""

    file: Any = None

    def place(self, position: int) -> str:
        return f"{self.name}, row {position + 1}"

    def __len__(self) -> int:
        return self.file.metadata.num_rows

    def only(self, columns: list[str]) -> Table:
        with _reading(self.name, "Parquet"):
            read = (
                self.file.read(columns).to_pandas(ignore_metadata=True)
                if columns
                else pd.DataFrame(index=range(len(self)))
            )
        return Table(read.set_axis(pd.RangeIndex(1, len(self) + 1)), self.name)

    def chunks(self, column: str, size: int) -> Iterator[tuple[int, pd.Series]]:
        start = 0
        with _reading(self.name, "Parquet"):
            for batch in self.file.iter_batches(size, columns=[column]):
                yield start, batch.column(0).to_pandas()
                start += len(batch)


def read_table(
    source: TableSource, role: str, encoding: str | None = None, lazily: bool = False, no_header: bool = False
) -> Table:
    """With `lazily`, a large Parquet file stays on disk: its rows then come only through `only` and `chunks`.

    With `no_header`, the columns of a text file or a sheet are called 1, 2 and so on.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, f"the {role} table")
    if not isinstance(source, str | PathLike):
        raise InputError(f"The {role} table must be a path or a pandas DataFrame, not {type(source).__name__}.")
    path = Path(source)
    with _reading(path, role):
        if path.suffix.lower() in workbooks.ENDINGS:
            return _from_text(workbooks.sheet_as_csv(path, role), str(path), no_header, ",")
        if path.suffix.lower() not in (".parquet", ".pq"):
            text = text_of(path, encoding)
            return _from_text(_without_comments(text) if role.endswith("edge") else text, str(path), no_header)
        if lazily and path.is_file() and path.stat().st_size >= LARGE_PARQUET:
            from pyarrow.parquet import ParquetFile

            file = ParquetFile(path, pre_buffer=False)
            columns = file.schema_arrow.empty_table().to_pandas(ignore_metadata=True)
            return ParquetTable(columns.loc[:, ~columns.columns.str.startswith("__index_level_")], str(path), file=file)
        return _from_frame(pd.read_parquet(path), str(path))


@contextmanager
def _reading(path: Path | str, role: str) -> Iterator[None]:
    try:
        yield
    except (OSError, csv.Error, pa.ArrowException, duckdb.Error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise InputError(f"Cannot read {path} as the {role} table: {reason}.") from error


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    frame = frame.set_axis(_column_names([str(column) for column in frame.columns], name), axis=1)
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), name)


def _column_names(header: list[str], table_name: str) -> list[str]:
    names = [cell.strip() or f"column {place}" for place, cell in enumerate(header, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{table_name} has more than one column called {listing(repeated)}. "
            "Its first row must give each column a name of its own, or else pass --no-header."
        )
    return names


def text_of(path: Path, encoding: str | None) -> str:
    content = bytearray()
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while chunk := file.read(2**24):
                content += chunk
                if len(content) > MAX_TEXT_BYTES:
                    raise InputError(f"{path} holds more than 2 GiB of text, which is the limit. Save it as Parquet.")
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error
    try:
        if encoding:
            return codecs.decode(content, encoding).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} with --encoding {encoding}: {error}.") from error
    match = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(
            f"{path} is not UTF-8, UTF-16 or Windows text. Save it as CSV or Parquet, or name its --encoding."
        )
    return text.removeprefix("\ufeff")


def _without_comments(text: str) -> str:
    """Edge lists have lines that start with "# " or "% ". They become blank, unless one holds the header."""
    if "#" not in text and "%" not in text:
        return text
    text = re.sub(r"(?im)^[#%] *(?=source\W+target\b)", "", text, count=1)
    return re.sub(r"(?m)^[#%]+(?: .*|\r)?$", "", text)


def _separator(text: str) -> str:
    unquoted = re.sub(r'"[^"]*("|$)', "x", text[: 2**20])  # A sample cut inside quotes would mislead the sniffer.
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


def _header(text: str, separator: str) -> tuple[list[str], int, int]:
    """The header's cells, its row number, and where the text goes on. Titles, comments and blanks come before it."""
    stream = io.StringIO(text[: 2**22], newline="")
    rows = [(cells, stream.tell()) for cells in islice(csv.reader(stream, delimiter=separator), SAMPLE_LINES)]
    usual = Counter(len(cells) for cells, _ in rows if len(cells) > 1).most_common(1)
    for number, (cells, end) in enumerate(rows, 1):
        filled = [place for place, cell in enumerate(cells) if cell.strip()]
        title = usual and (filled == [0] or (cells and cells[0].startswith("# ") and len(cells) != usual[0][0]))
        if filled and not title and not cells[0].startswith("sep="):
            return cells, number, end
    raise csv.Error(f"no header in its first {SAMPLE_LINES} rows")


def _from_text(text: str, name: str, no_header: bool, separator: str = "") -> Table:
    if not text.strip():
        raise InputError(f"{name} is empty. It needs a header row and a row for each item.")
    if text.startswith("```"):  # pasted from Markdown
        text = re.sub(r"(?m)^```.*$", "", text)
    separator = separator or _separator(text)
    header, header_row, end = _header(text, separator)
    if no_header:
        rows = csv.reader(stream := io.StringIO(text[:end], newline=""), delimiter=separator)
        header, header_row = [str(place) for place in range(1, len(header) + 1)], header_row - 1
        end = [0, *(stream.tell() for _ in rows)][header_row]
    names, body = _column_names(header, name), text[end:].rstrip("\r\n\x1a") + "\n"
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
    return Table(frame[~blank] if blank.any() else frame, name, separator, no_header)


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
                    f"Put quotes around any value that contains {separator!r}."
                )
            writer.writerow(cells[:width] + [""] * (width - len(cells)))
    except csv.Error as error:
        raise InputError(f"{name}, row {row + 1} has a quote that is not closed properly. Close it.") from error
    return evened.getvalue()
