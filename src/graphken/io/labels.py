"""Labels, from a column, a table of ids and labels, a mapping or an array."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.core.cells import MISSING, TRUTHS, WHOLE_AS_FLOAT, as_text, id_positions, plain, positions
from graphken.core.labels import UNKNOWN, Labels
from graphken.errors import InputError
from graphken.io.objects import is_tensor
from graphken.io.options import FileFormat, ReadOptions
from graphken.io.tables.csv_text import unescaped
from graphken.io.tables.table import Table, read_table

MAYBE_UNLABELLED = {*MISSING, "unlabelled", "unlabeled", "-1", "-1.0"}
LONGEST_CODE = 2  # Labels this short, such as "a" and "A" or "CO" and "Co", may well differ in case on purpose.


def from_column(table: Table, column: str, unlabelled: Sequence[Any], unknown_is_a_class: bool = False) -> Labels:
    """Labels from a table's own rows. `unlabelled` lists the values that stand for a blank; '' means no others."""
    spelling_of_row, distinct = pd.factorize(table.frame[column].astype(object))
    spellings = _plain_labels(distinct)
    blanks = {str(plain(value)).casefold().removesuffix(".0") for value in unlabelled if plain(value) is not None}
    rest_are_classes = any(plain(value) is None for value in unlabelled)
    doubtful = set() if rest_are_classes else MAYBE_UNLABELLED - {UNKNOWN}
    if not unknown_is_a_class:
        doubtful.add(UNKNOWN)

    # Spellings that differ only in case are one class, which takes the commonest of them.
    counts = np.bincount(spelling_of_row[spelling_of_row >= 0], minlength=len(spellings))
    meanings: list[Any] = [None] * len(spellings)
    class_by_key: dict[str, Any] = {}
    for place in np.argsort(-counts, kind="stable"):
        spelling = spellings[place]
        folded = str(spelling).casefold()
        if spelling is None or folded.removesuffix(".0") in blanks:
            continue
        if folded in doubtful:
            raise _may_mean_unlabelled(table, int(np.argmax(spelling_of_row == place)), spelling)
        key = folded if len(folded) > LONGEST_CODE else str(spelling)
        meanings[place] = class_by_key.setdefault(key, spelling)

    classes = sorted(class_by_key.values(), key=_natural_order)
    notes = tuple(
        f"The label {spelling!r} was read as {meaning!r}."
        for spelling, meaning in zip(spellings, meanings, strict=True)
        if meaning is not None and str(spelling) != str(meaning)
    )
    code_of_class = {name: code for code, name in enumerate(classes)}
    code_of_spelling = [code_of_class.get(meaning, -1) for meaning in meanings]
    codes = np.array([*code_of_spelling, -1])[spelling_of_row]  # A missing cell has -1, and takes the last entry.
    return Labels(classes, codes, _suggested(table) & (codes >= 0), notes)


def _plain_labels(cells: pd.Index) -> list[Any]:
    """Numbers, text or None. The text "3.0" becomes "3", unless another label has a fraction."""
    values = [plain(cell) for cell in cells]
    values = [value if isinstance(value, int | float | None) else str(value) for value in values]
    if any(re.fullmatch(r"-?\d+\.\d*[1-9]", str(value)) for value in values):
        return values
    return [re.sub(WHOLE_AS_FLOAT, r"\1", value) if isinstance(value, str) else value for value in values]


def _may_mean_unlabelled(table: Table, row: int, label: Any) -> InputError:
    otherwise = "rename it" if str(label).casefold() == UNKNOWN else "pass --unlabelled ''"
    return InputError(
        f"{table.place(row)}: the label {label!r} may mean unlabelled. "
        f"If it does, pass --unlabelled={label!r}; if it is a class, {otherwise}."
    )


def _natural_order(value: Any) -> tuple[int, str]:
    """Whole numbers by size, and then the rest as text."""
    number = int(value) if str(value).isdecimal() else 2**63
    return number, str(value)


def _suggested(table: Table) -> np.ndarray:
    column = table.find("suggested")
    if column is None:
        return np.zeros(len(table.frame), bool)
    cells = pd.Series(as_text(table.frame[column]).fill_null("false").to_pylist(), dtype=object)
    marks = cells.str.lower().map(TRUTHS | {"1": 1.0, "0": 0.0})
    if marks.isna().any():
        row = int(marks.isna().argmax())
        raise InputError(f"{table.place(row)}: {column!r} must be true, false or blank, not {cells[row]!r}.")
    return marks.to_numpy() == 1


def _in_order(listed: Labels, table: Table, id_column: str, keys: pa.Array) -> Labels:
    """The labels of an `id,label` table, in the order of `keys`."""
    ids = as_text(table.frame[id_column])
    rows = np.flatnonzero(listed.codes >= 0)
    items = id_positions(ids, keys)[rows]
    if (items < 0).any():  # The table may be one that we wrote.
        items = np.where(items < 0, positions(unescaped(ids), keys)[rows], items)
    if (items < 0).any():
        row = int(rows[np.argmax(items < 0)])
        raise InputError(
            f"{table.place(row)}: the id {ids[row].as_py()!r} is not in the data ({(items < 0).sum():,} such labels). "
            "Correct or remove it."
        )
    codes = np.full(len(keys), -1)
    codes[items] = listed.codes[rows]
    suggested = np.zeros(len(keys), bool)
    suggested[items[listed.suggested[rows]]] = True
    overwritten = codes[items] != listed.codes[rows]
    if overwritten.any():
        row = int(rows[overwritten.argmax()])
        item = items[overwritten.argmax()]
        raise two_labels(table, row, ids[row].as_py(), listed.classes[listed.codes[row]], listed.classes[codes[item]])
    return Labels(listed.classes, codes, suggested, listed.notes)


def two_labels(table: Table, row: int, key: str, first: Any, second: Any) -> InputError:
    return InputError(f"{table.place(row)}: the id {key!r} has two labels, {first!r} and {second!r}. Keep one.")


def _indexed_by_id(labels: pd.Series, keys: pa.Array) -> bool:
    """An index of small numbers that has no name may just count the rows of the frame that the labels came from."""
    index = labels.index
    from_mapping = labels.name is None and len(labels) < len(keys)
    may_count_rows = index.name is None and index.dtype.kind == "i" and index.isin(range(len(keys))).all()
    if from_mapping or not may_count_rows:
        return True
    rows_if_ids = positions(as_text(index.to_series()), keys)
    if (rows_if_ids < 0).any() and index.equals(pd.RangeIndex(len(keys))):
        return False
    given = labels.notna().to_numpy()
    all_are_ids = (rows_if_ids[given] >= 0).all()
    readings_differ = (rows_if_ids != index)[given].any()
    in_order = np.array_equal(rows_if_ids, range(len(keys)))
    if all_are_ids and readings_differ and not in_order:
        raise InputError(
            "The index of labels could hold ids or row numbers, which differ here. "
            "Pass labels.to_dict() if it holds ids, or else an array with an entry for each row."
        )
    return True


def from_outside(
    source: Any,
    keys: pa.Array,
    unlabelled: Sequence[Any] = (),
    id_column: str | None = None,
    column: str | None = None,
    encoding: str | None = None,
    unknown_is_a_class: bool = False,
) -> Labels:
    """Labels from a path, data frame or `Table`, a mapping or Series by id, or an array in the order of the items."""
    if isinstance(source, pd.Series) and not _indexed_by_id(source, keys):
        source = source.to_numpy()
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["id", "label"], dtype=object)
    if is_table_source(source):
        source = read_table(source, "label", FileFormat(encoding))
    if not isinstance(source, Table):
        return _from_array(source, len(keys), unlabelled, unknown_is_a_class)
    id_column = (id_column and source.find(id_column)) or source.require("id", "--id")
    column = (column and source.find(column)) or source.require("label", "--label")
    table = _with_unescaped(source, column) if source.separator else source
    return _in_order(from_column(table, column, unlabelled, unknown_is_a_class), table, id_column, keys)


def from_options(options: ReadOptions, keys: pa.Array) -> Labels:
    """The labels that the option `labels` gives."""
    return from_outside(options.labels, keys, options.unlabelled, options.id, options.label, options.encoding)


def is_table_source(source: Any) -> bool:
    return isinstance(source, str | PathLike | pd.DataFrame)


def _with_unescaped(table: Table, column: str) -> Table:
    frame = table.frame.copy(deep=False)
    frame[column] = pd.arrays.ArrowExtensionArray(unescaped(as_text(frame[column])))
    return replace(table, frame=frame)


def _from_array(source: Any, count: int, unlabelled: Sequence[Any], unknown_is_a_class: bool) -> Labels:
    if is_tensor(source):
        source = source.cpu()
    values = np.asarray(source, dtype=object if isinstance(source, list) else None)
    if values.shape not in ((count,), (count, 1)):
        raise InputError(f"labels has shape {values.shape}, but needs one entry for each of {count:,} items.")
    series = pd.Series(values.ravel()).infer_objects()
    notes: tuple[str, ...] = ()
    # An integer array has no blank, so -1 is the convention of scikit-learn and PyG.
    if series.dtype.kind == "i" and not len(unlabelled) and (series == -1).any():
        unlabelled = [-1]
        notes = ("The label -1 was read as unlabelled.",)
    labels = from_column(read_table(series.to_frame("label"), "label"), "label", unlabelled, unknown_is_a_class)
    return replace(labels, notes=labels.notes + notes)
