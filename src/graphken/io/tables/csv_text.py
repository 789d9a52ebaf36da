"""A table as CSV that is safe to open in a spreadsheet. Arrow writes it, since pandas takes ten times as long."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

FORMULA = r"^\s*[-+=@]"
HARMLESS = r"^\s*[-+@]([\pL\pN_.]*|[\d.]+[eE][-+]\d+)$"  # a lone name or number after a sign: @ada, -1.5e-3


def as_csv(frame: pd.DataFrame) -> bytes:
    table = pa.table({name: _cells(column) for name, column in frame.items()})
    texts = (column for column in table.columns if pa.types.is_large_string(column.type))
    needs_quotes = any(pc.any(pc.match_substring_regex(column, r'[,"\r\n]')).as_py() for column in texts)
    content = io.BytesIO()
    content.write(frame.head(0).to_csv(index=False, lineterminator="\n").encode())
    quoting = "needed" if needs_quotes else "none"
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
    pyarrow.csv.write_csv(table, content, options)
    return content.getvalue()


def unescaped(text: pa.Array) -> pa.Array:
    """Cells as they were before `as_csv` made them safe."""
    return pc.replace_substring_regex(text, "^'(" + FORMULA.removeprefix("^") + ")", r"\1")


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "biuf":
        return pa.array(column)
    codes, distinct = pd.factorize(column)
    text = pa.array([str(value) for value in distinct.tolist()], pa.large_string())
    risky = pc.and_not(pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, HARMLESS))
    escaped = pc.utf8_replace_slice(text, 0, 0, "'")
    return pc.if_else(risky, escaped, text).take(pa.array(codes, mask=codes < 0))
