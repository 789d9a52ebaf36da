"""Molecules from a table with a SMILES column, a .smi file or an SDF file."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.cells import as_text
from graphken.core.packed import PackedGraphs, bounds, joined
from graphken.errors import InputError, listing
from graphken.io.many_graphs.collection import Collection
from graphken.io.tables.delimited import column_names
from graphken.io.tables.table import Table
from graphken.io.text_files import text_of
from graphken.runtime import progress, threads

AT_ONCE = 2000
WORTH_PROCESSES = 12_000  # molecules
# Blank lines may follow, and a title may be blank too: the line with the version is a record's fourth.
END_OF_RECORD = re.compile(r"^\$\$\$\$(?:\s*?\n(?=(?:.*\n){3}.*V[23]000)|[ \t]*\n?)", re.MULTILINE)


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
    """A SMILES on each line, and perhaps a name and more after it. A first line with `smiles` is a header."""
    lines = pd.Series(text_of(path, encoding).splitlines(), dtype="str").str.strip()
    lines = lines.set_axis(lines.index + 1)
    lines = lines[(lines != "") & ~lines.str.startswith("#")]
    cells = lines.str.extract(r"^(?P<smiles>[^\s,]+(?: \|[^|]*\|)?) *(?P<after>[\t,]?)(?P<name>.*)$")
    has_header = len(cells) and "smiles" in str(cells["smiles"].iloc[0]).casefold()
    between = (cells["after"].iloc[0] or r"\s+") if has_header else "\t"
    if not has_header or cells["name"].iloc[0].startswith("\t"):  # Several tabs may line the names up.
        cells["name"] = cells["name"].str.lstrip()
    header = re.split(between, cells["name"].iloc[0]) if has_header else []
    cells = cells.iloc[int(has_header) :]
    if between == r"\s+" and len(header) == 2 and header[1].casefold() == "name":  # such as "compound name"
        header = ["name"]
    if len(header) == 1 or not len(cells):
        rest = cells[["name"]]
    else:
        rest = cells["name"].str.split(between, n=len(header) - 1, regex=True, expand=True)
    names = ["smiles", *header, *[""] * rest.shape[1]][: 1 + rest.shape[1]]
    names[1] = "name" if names[1].casefold() in ("", "id") else names[1].strip()
    frame = pd.concat([cells["smiles"], rest], axis=1).set_axis(column_names(names, str(path)), axis=1)
    if len(frame) and frame["smiles"].str.isdecimal().all():  # PubChem puts the id first.
        frame[names[:2]] = frame[names[1::-1]].to_numpy()
    return Table(frame if names[1].casefold() == "label" else _named(frame, names[1]), str(path))


def from_sdf(path: Path, encoding: str | None, keep_salts: bool) -> Collection:
    """Properties are read apart from the structure, so that an unreadable molecule keeps its id and label."""
    text = text_of(path, encoding).replace("\r\n", "\n")
    records = [record for record in END_OF_RECORD.split(text) if record.strip()]
    if any(record.count("\nM  END") > 1 for record in records):
        raise InputError(f"{path} has molecules with no line $$$$ between them. Add it after each.")
    field = re.compile(r"^>[^<\n]*<(.+)>.*\n(.*(?:(?<=.)\n(?!>[^<\n]*<).+)*)", re.MULTILINE)
    rows = [{"title": record.partition("\n")[0].strip()} | dict(field.findall(record)) for record in records]
    frame = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype="str")
    return _parsed(Table(_named(frame, "title") if rows else frame, str(path)), records, None, keep_salts)


def _named(frame: pd.DataFrame, column: str) -> pd.DataFrame:
    """Names serve as ids where most molecules have one of their own. A repeat or a blank gets its place added."""
    names = frame[column].fillna("").str.strip()
    if (names == "").all():
        return frame.drop(columns=column)
    own = ~names.duplicated() & (names != "")
    places = pd.Series(range(1, len(frame) + 1), frame.index).astype("str")
    ids = names.where(own, (names + " #" + places).str.strip())
    serves = own.mean() > 0.5 and ids.is_unique and "id" not in frame.columns.str.casefold()
    return frame.assign(id=ids) if serves else frame


def _parsed(table: Table, texts: list[Any], column: str | None, keep_salts: bool) -> Collection:
    try:
        from graphken.io.chemistry import atoms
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
