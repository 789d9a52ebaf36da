"""A user's table, from a file or a data frame, with the file's own row numbers as its index."""

import csv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import pyarrow as pa

from graphken.errors import InputError, listing, reason_of
from graphken.io.options import FileFormat
from graphken.io.tables import delimited, workbooks
from graphken.io.tables.headers import column_names
from graphken.io.text_files import text_of

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame
PARQUET_ENDINGS = (".parquet", ".pq")
LARGE_PARQUET = 2**23  # From this many bytes, a file may be read a column at a time.
DEFAULT_FORMAT = FileFormat()


class AbsentColumn(InputError):
    """A table lacks the `column` that the option `keyword` names."""

    def __init__(self, message: str, option: str = "", column: str = "") -> None:
        super().__init__(message)
        self.keyword = option.removeprefix("--")
        self.column = column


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
        if matches:
            return matches[0]
        if column == "last" and self.no_header:
            return self.frame.columns[-1]
        return None

    def require(self, column: str, option: str) -> str:
        """As `find`. If there is no such column, the error points to the option that names one."""
        name = self.find(column)
        if name is None:
            raise AbsentColumn(
                f"{self.name} has no column {column!r}. Its columns are {listing(self.frame.columns)}; "
                f"name the right one with {option}.",
                option,
                column,
            )
        return name

    def place(self, position: int) -> str:
        """The file and row, for a message."""
        return f"{self.name}, row {self.frame.index[position]}"

    def __len__(self) -> int:
        return len(self.frame)

    def only(self, columns: list[str]) -> "Table":
        """A table in memory that has at least these columns."""
        return self

    def chunks(self, column: str, size: int) -> Iterator[tuple[int, pd.Series]]:
        """A column in pieces, each with the position of its first row."""
        for start in range(0, len(self), size):
            yield start, self.frame[column].iloc[start : start + size]


@dataclass(frozen=True, eq=False)
class ParquetTable(Table):
    """A large file that is read column by column. Its `frame` has the columns and no rows."""

    file: Any = None

    def place(self, position: int) -> str:
        return f"{self.name}, row {position + 1}"

    def __len__(self) -> int:
        return self.file.metadata.num_rows

    def only(self, columns: list[str]) -> Table:
        row_numbers = pd.RangeIndex(1, len(self) + 1)
        if not columns:
            return Table(pd.DataFrame(index=row_numbers), self.name)
        with _reading(self.name, "Parquet"):
            frame = self.file.read(columns).to_pandas(ignore_metadata=True)
        return Table(frame.set_axis(row_numbers), self.name)

    def chunks(self, column: str, size: int) -> Iterator[tuple[int, pd.Series]]:
        start = 0
        with _reading(self.name, "Parquet"):
            for batch in self.file.iter_batches(size, columns=[column]):
                yield start, batch.column(0).to_pandas()
                start += len(batch)


def read_table(source: TableSource, role: str, file_format: FileFormat = DEFAULT_FORMAT, lazily: bool = False) -> Table:
    """`role` says what a row is, such as "node" or "label". It picks a workbook's sheet, and appears in messages.

    With `lazily`, a large Parquet file stays on disk: its rows then come only through `only` and `chunks`.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, f"the {role} table")
    if not isinstance(source, str | PathLike):
        raise InputError(f"The {role} table must be a path or a pandas DataFrame, not {type(source).__name__}.")
    path = Path(source)
    ending = path.suffix.lower()
    with _reading(path, role):
        if ending in PARQUET_ENDINGS:
            return _from_parquet(path, lazily)
        if ending in workbooks.ENDINGS:
            return table_in_text(workbooks.sheet_as_csv(path, role), str(path), replace(file_format, separator=","))
        text = text_of(path, file_format.encoding)
        if role.endswith("edge"):
            text = delimited.without_comments(text)
        return table_in_text(text, str(path), file_format)


def table_in_text(text: str, name: str, file_format: FileFormat) -> Table:
    frame, separator = delimited.cells_of(text, name, file_format)
    return Table(frame, name, separator, file_format.no_header)


@contextmanager
def _reading(path: Path | str, role: str) -> Iterator[None]:
    try:
        yield
    except (OSError, csv.Error, pa.ArrowException, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path} as the {role} table: {reason_of(error)}.") from error


def _from_parquet(path: Path, lazily: bool) -> Table:
    if not (lazily and path.is_file() and path.stat().st_size >= LARGE_PARQUET):
        return _from_frame(pd.read_parquet(path), str(path))
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(path, pre_buffer=False)
    no_rows = file.schema_arrow.empty_table().to_pandas(ignore_metadata=True)
    is_unnamed_index = no_rows.columns.str.startswith("__index_level_")
    return ParquetTable(no_rows.loc[:, ~is_unnamed_index], str(path), file=file)


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    has_named_index = any(level is not None and level not in frame.columns for level in frame.index.names)
    if has_named_index:
        frame = frame.reset_index()
    frame = frame.set_axis(column_names([str(column) for column in frame.columns], name), axis=1)
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), name)
