"""A user's table, from a file or a data frame, with the file's own row numbers as its index."""

import csv
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import duckdb
import pandas as pd
import pyarrow as pa

from graphken.errors import InputError, listing, reason_of
from graphken.io.tables import delimited, workbooks
from graphken.io.text_files import text_of

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame
LARGE_PARQUET = 2**23  # bytes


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
            return _from_text(delimited.without_comments(text) if role.endswith("edge") else text, str(path), no_header)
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
        raise InputError(f"Cannot read {path} as the {role} table: {reason_of(error)}.") from error


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    frame = frame.set_axis(delimited.column_names([str(column) for column in frame.columns], name), axis=1)
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), name)


def _from_text(text: str, name: str, no_header: bool, separator: str = "") -> Table:
    frame, separator = delimited.cells_of(text, name, no_header, separator)
    return Table(frame, name, separator, no_header)
