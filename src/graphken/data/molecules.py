"""Molecules from a table with a SMILES column, a .smi file or an SDF file."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken import progress, threads
from graphken.data.cells import as_text
from graphken.data.collection import Collection
from graphken.data.packed import PackedGraphs, bounds, joined
from graphken.data.tables import Table
from graphken.data.text_files import text_of
from graphken.errors import InputError, listing

AT_ONCE = 2000
WORTH_PROCESSES = 12_000  # molecules


def smiles_column(table: Table, name: str | None) -> str:
    """The column asked for, or else `smiles`, or else the only one with that word in its name."""
    alike = [column for column in table.frame.columns if "smiles" in column.casefold()]
    if name or table.no_header or table.find("smiles"):
        return table.require(name or ("1" if table.no_header else "smiles"), "--smiles")
    if len(alike) != 1:
        raise InputError(
            f"{table.name} has no column 'smiles'. Its columns are {listing(table.frame.columns)}; name the right one "
            "with --smiles. A list without a header needs --no-header, and a node table needs its edge table."
        )
    return alike[0]


def from_smiles(table: Table, column: str, keep_salts: bool) -> Collection:
    return _parsed(table, as_text(table.frame[column]).to_pylist(), column, keep_salts)


def smi_table(path: Path, encoding: str | None) -> Table:
    """A SMILES on each line, and perhaps a name after it. A first line that starts with `smiles` is a header."""
    lines = pd.Series(text_of(path, encoding).splitlines(), dtype="str").str.strip()
    lines = lines.set_axis(lines.index + 1)
    lines = lines[(lines != "") & ~lines.str.startswith("#")]
    cells = lines.str.extract(r"^(?P<smiles>[^\s,]+(?: \|[^|]*\|)?)[\s,]*(?P<name>.*)$")
    has_header = len(cells) and "smiles" in str(cells["smiles"].iloc[0]).casefold()
    return Table(_named(cells.iloc[int(has_header) :], "name"), str(path))


def from_sdf(path: Path, encoding: str | None, keep_salts: bool) -> Collection:
    """Properties are read apart from the structure, so that an unreadable molecule keeps its id and label."""
    text = text_of(path, encoding).replace("\r\n", "\n")
    records = [record for record in re.split(r"^\$\$\$\$[ \t]*\n?", text, flags=re.MULTILINE) if record.strip()]
    field = re.compile(r"^>[^<\n]*<(.+)>.*\n(.*)", re.MULTILINE)
    rows = [{"title": record.partition("\n")[0].strip()} | dict(field.findall(record)) for record in records]
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype="str")
    return _parsed(Table(_named(frame, "title") if rows else frame, str(path)), records, None, keep_salts)


def _named(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Names serve as ids where every molecule has one of its own."""
    blank = frame[column].fillna("") == ""
    if blank.all():
        return frame.drop(columns=column)
    serves = not blank.any() and frame[column].is_unique and "id" not in frame.columns.str.casefold()
    return frame.assign(id=frame[column]) if serves else frame


def _parsed(table: Table, texts: list[Any], column: str | None, keep_salts: bool) -> Collection:
    try:
        from graphken.data import atoms
    except ImportError as error:
        raise InputError("Molecules need RDKit. Install it with: pip install 'graphken[chem]'") from error
    if not texts:
        raise InputError(f"{table.name} holds no molecules.")
    offsets, parts, salts = range(0, len(texts), AT_ONCE), [], 0
    problems: dict[int, str] = {}
    smiles: list[str] = []
    calls = [(texts[offset : offset + AT_ONCE], column is not None, keep_salts) for offset in offsets]
    found = threads.in_processes(atoms.atoms_of, calls, worthwhile=len(texts) >= WORTH_PROCESSES)
    names = {"kinds": atoms.ATOM_KINDS, "attributes": [], "edge kinds": ["bond order"]}
    for part, offset in zip(found, progress.steps(offsets, "Reading molecules"), strict=True):
        count = len(part.kinds)
        adjacency = sparse.csr_array((part.bond_kinds, tuple(part.bond_ends)), (count, count))
        parts.append(PackedGraphs(bounds(part.sizes), adjacency, part.kinds, np.zeros((count, 0), np.float32), names))
        problems |= {offset + row: reason for row, reason in part.problems.items()}
        salts += part.salts
        smiles += part.smiles
    if len(problems) == len(texts):
        raise InputError(
            f"{table.place(0)}: {problems[0]}, and no other molecule can be read either."
            + (f" Is {column!r} the SMILES column? Name the right one with --smiles." if column else "")
        )
    roles = {"graphs": {column: "smiles"} if column else {}}
    typed = pd.Series(texts if column else smiles, dtype="str")
    return Collection(table, joined(parts), roles, {} if keep_salts else {"salts_reduced": salts}, problems, typed)
