"""A .smi file: a SMILES on each line, and perhaps a name and more after it."""

import re
from pathlib import Path

import pandas as pd

from graphken.io.chemistry.names import with_names_as_ids
from graphken.io.options import FileFormat
from graphken.io.tables.headers import column_names
from graphken.io.tables.table import Table, table_in_text
from graphken.io.text_files import text_of

ENDINGS = (".smi", ".smiles", ".ism", ".cxsmiles")
LINE = r"^(?P<smiles>[^\s,]+(?: \|[^|]*\|)?) *(?P<separator>[\t,]?)(?P<rest>.*)$"


def read_smi(path: Path, encoding: str | None) -> Table:
    """A first line that starts with a word such as `smiles` is a header."""
    lines = pd.Series(text_of(path, encoding).splitlines(), dtype="str").str.strip()
    lines = lines.set_axis(lines.index + 1)
    lines = lines.mask(lines.str.startswith("#"), "")
    parts = lines[lines != ""].str.extract(LINE)
    if not len(parts) or "smiles" not in str(parts["smiles"].iloc[0]).casefold():
        frame = _without_header(parts)
    elif _heads_a_table(parts.iloc[0]):
        file_format = FileFormat(separator=parts["separator"].iloc[0])
        frame = table_in_text("\n".join(lines), str(path), file_format).frame.astype("str")
    else:
        frame = _under_header(parts.iloc[1:], header=parts.iloc[0])
    return Table(_with_usual_columns(frame, path), str(path))


def _heads_a_table(header: pd.Series) -> bool:
    """Whether single commas or tabs divide three or more names. With two, the rest of a line is one cell."""
    separator = header["separator"]
    return bool(separator) and separator in header["rest"] and not header["rest"].startswith("\t")


def _without_header(parts: pd.DataFrame) -> pd.DataFrame:
    rest = parts["rest"].str.lstrip()
    cells = rest.str.split("\t", expand=True) if len(rest) else rest.to_frame()
    return _framed(parts["smiles"], cells, [""] * cells.shape[1])


def _under_header(parts: pd.DataFrame, header: pd.Series) -> pd.DataFrame:
    """The last column takes the rest of the line, since a name may hold spaces and commas."""
    separator = header["separator"] or r"\s+"
    rest = parts["rest"]
    if header["rest"].startswith("\t"):  # Several tabs line the names up.
        rest = rest.str.lstrip()
    names = re.split(separator, header["rest"].lstrip())
    if len(names) == 2 and names[1].casefold() == "name" and not header["separator"]:  # such as "compound name"
        names = ["name"]
    if len(names) == 1 or not len(rest):
        return _framed(parts["smiles"], rest.to_frame(), names)
    return _framed(parts["smiles"], rest.str.split(separator, n=len(names) - 1, regex=True, expand=True), names)


def _framed(smiles: pd.Series, cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return pd.concat([smiles, cells], axis=1).set_axis(["smiles", *names[: cells.shape[1]]], axis=1)


def _with_usual_columns(frame: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The first column is `smiles`. The second holds names, unless it holds labels."""
    _, second, *others = frame.columns
    second = "name" if second.casefold() in ("", "id") else second.strip()
    frame = frame.set_axis(column_names(["smiles", second, *others], str(path)), axis=1)
    if len(frame) and frame["smiles"].str.isdecimal().all():  # PubChem puts the id first.
        frame[["smiles", second]] = frame[[second, "smiles"]].to_numpy()
    return frame if second.casefold() == "label" else with_names_as_ids(frame, second)
