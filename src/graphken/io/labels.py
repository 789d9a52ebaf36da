"""Labels, from a column, a table of ids and labels, a mapping or an array."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.core.cells import MISSING, TRUTHS, WHOLE_AS_FLOAT, as_text, id_positions, plain, positions
from graphken.core.labels import UNKNOWN, Labels
from graphken.errors import InputError
from graphken.io.tables.csv_text import unescaped
from graphken.io.tables.table import Table, read_table

MAYBE_UNLABELLED = {*MISSING, "unlabelled", "unlabeled", "-1", "-1.0"}


def from_column(table: Table, column: str, unlabelled: Sequence[Any], unknown_is_a_class: bool = False) -> Labels:
    """Labels from a table's own rows. `unlabelled` lists the values that stand for a blank; '' means no others."""
    codes, distinct = pd.factorize(table.frame[column].astype(object))
    values = [plain(value) for value in distinct]
    values = [value if isinstance(value, int | float | None) else str(value) for value in values]
    if not any(re.fullmatch(r"-?\d+\.\d*[1-9]", str(value)) for value in values):
        values = [re.sub(WHOLE_AS_FLOAT, r"\1", value) if isinstance(value, str) else value for value in values]
    as_typed = values.copy()
    blanks = {str(plain(value)).casefold().removesuffix(".0") for value in unlabelled if plain(value) is not None}
    rest_are_classes = any(plain(value) is None for value in unlabelled)
    spelling: dict[str, Any] = {}
    for code in np.argsort(-np.bincount(codes[codes >= 0], minlength=len(values)), kind="stable"):
        value, folded = values[code], str(values[code]).casefold()
        if value is None or folded.removesuffix(".0") in blanks:
            values[code] = None
        elif not unknown_is_a_class if folded == UNKNOWN else folded in MAYBE_UNLABELLED and not rest_are_classes:
            otherwise = "rename it" if folded == UNKNOWN else "pass --unlabelled ''"
            raise InputError(
                f"{table.place(int(np.argmax(codes == code)))}: the label {value!r} may mean unlabelled. "
                f"If it does, pass --unlabelled={value!r}; if it is a class, {otherwise}."
            )
        else:  # Short codes such as "a" and "A", or "CO" and "Co", may well differ on purpose.
            values[code] = spelling.setdefault(folded if len(folded) > 2 else str(value), value)
    classes = sorted(spelling.values(), key=_natural_order)
    notes = tuple(
        f"The label {typed!r} was read as {value!r}."
        for typed, value in zip(as_typed, values, strict=True)
        if value is not None and str(typed) != str(value)
    )
    places = {value: place for place, value in enumerate(classes)}
    codes = np.array([*(places.get(value, -1) for value in values), -1])[codes]
    return Labels(classes, codes, _suggested(table) & (codes >= 0), notes)


def _natural_order(value: Any) -> tuple[int, str]:
    return (int(value) if str(value).isdecimal() else 2**63, str(value))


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
    codes, suggested = np.full(len(keys), -1), np.zeros(len(keys), bool)
    codes[items], suggested[items[listed.suggested[rows]]] = listed.codes[rows], True
    if (clash := codes[items] != listed.codes[rows]).any():
        row, item = int(rows[clash.argmax()]), items[clash.argmax()]
        raise two_labels(table, row, ids[row].as_py(), listed.classes[listed.codes[row]], listed.classes[codes[item]])
    return Labels(listed.classes, codes, suggested, listed.notes)


def two_labels(table: Table, row: int, key: str, first: Any, second: Any) -> InputError:
    return InputError(f"{table.place(row)}: the id {key!r} has two labels, {first!r} and {second!r}. Keep one.")


def _indexed_by_id(labels: pd.Series, keys: pa.Array) -> bool:
    """An index of small numbers that has no name may just count the rows of the frame that the labels came from."""
    index, from_mapping = labels.index, labels.name is None and len(labels) < len(keys)
    if from_mapping or index.name is not None or index.dtype.kind != "i" or not index.isin(range(len(keys))).all():
        return True
    found, given = positions(as_text(index.to_series()), keys), labels.notna().to_numpy()
    if (found < 0).any() and index.equals(pd.RangeIndex(len(keys))):
        return False
    if (found[given] >= 0).all() and (found != index)[given].any() and not np.array_equal(found, range(len(keys))):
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
    """Labels from a path or data frame, a mapping or Series by id, or an array in the order of the items."""
    if isinstance(source, pd.Series) and not _indexed_by_id(source, keys):
        source = source.to_numpy()
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["id", "label"], dtype=object)
    if isinstance(source, str | PathLike | pd.DataFrame):
        table = read_table(source, "label", encoding)
        id_column = (id_column and table.find(id_column)) or table.require("id", "--id")
        column = (column and table.find(column)) or table.require("label", "--label")
        if table.separator:
            table.frame[column] = pd.arrays.ArrowExtensionArray(unescaped(as_text(table.frame[column])))
        return _in_order(from_column(table, column, unlabelled, unknown_is_a_class), table, id_column, keys)
    values = np.asarray(
        source.cpu() if hasattr(source, "cpu") else source, object if isinstance(source, list) else None
    )
    if values.shape not in ((len(keys),), (len(keys), 1)):
        raise InputError(f"labels has shape {values.shape}, but needs one entry for each of {len(keys):,} items.")
    series = pd.Series(values.ravel()).infer_objects()
    # An integer array has no blank, so -1 is the convention of scikit-learn and PyG.
    conventional = series.dtype.kind == "i" and not len(unlabelled) and bool((series == -1).any())
    labels = from_column(
        read_table(series.to_frame("label"), "label"), "label", [-1] if conventional else unlabelled, unknown_is_a_class
    )
    notes = ("The label -1 was read as unlabelled.",) * conventional
    return Labels(labels.classes, labels.codes, labels.suggested, labels.notes + notes)
