"""Molecules as packed graphs, from SMILES or mol blocks."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.cells import as_text
from graphken.core.packed import PackedGraphs, bounds, joined
from graphken.errors import InputError, listing
from graphken.io.many_graphs.collection import Collection
from graphken.io.tables.table import Table
from graphken.runtime import progress, threads

if TYPE_CHECKING:
    from graphken.io.chemistry.atoms import Atoms

AT_ONCE = 2000  # molecules to a task, and to a step of the progress bar
WORTH_PROCESSES = 12_000  # Fewer molecules are parsed in this process.


def from_smiles(table: Table, asked_column: str | None, keep_salts: bool) -> Collection:
    column = _smiles_column(table, asked_column)
    return _parsed(table, as_text(table.frame[column]).to_pylist(), column, keep_salts)


def from_blocks(table: Table, blocks: list[str], keep_salts: bool) -> Collection:
    return _parsed(table, blocks, None, keep_salts)


def _smiles_column(table: Table, asked: str | None) -> str:
    """The column asked for, or else `smiles`, or else the only one with that word in its name."""
    if asked:
        return table.require(asked, "--smiles")
    if table.no_header:
        return table.require("1", "--smiles")
    if exact := table.find("smiles"):
        return exact
    alike = [column for column in table.frame.columns if "smiles" in column.casefold()]
    if len(alike) != 1:
        raise InputError(
            f"{table.name} has no column 'smiles'. Its columns are {listing(table.frame.columns)}; name the right one "
            "with --smiles. A list without a header needs --no-header, and a node table needs its edge table."
        )
    return alike[0]


def _parsed(table: Table, texts: list[Any], smiles_column: str | None, keep_salts: bool) -> Collection:
    """The texts are mol blocks if there is no `smiles_column`."""
    try:
        from graphken.io.chemistry import atoms
    except ImportError as error:
        raise InputError("Molecules need RDKit. Install it with: pip install 'graphken[chem]'") from error
    if not texts:
        raise InputError(f"{table.name} holds no molecules.")
    are_smiles = smiles_column is not None
    offsets = range(0, len(texts), AT_ONCE)
    calls = [(texts[offset : offset + AT_ONCE], are_smiles, keep_salts) for offset in offsets]
    batches = threads.in_processes(atoms.atoms_of, calls, worthwhile=len(texts) >= WORTH_PROCESSES)

    parts = []
    salts = 0
    problems: dict[int, str] = {}
    written_smiles: list[str] = []
    for batch, offset in zip(batches, progress.steps(offsets, "Reading molecules"), strict=True):
        parts.append(_packed(batch, atoms.ATOM_KINDS))
        problems |= {offset + row: reason for row, reason in batch.problems.items()}
        salts += batch.salts
        written_smiles += batch.smiles
    if len(problems) == len(texts):
        message = f"{table.place(0)}: {problems[0]}, and no other molecule can be read either."
        if smiles_column:
            message += f" Is {smiles_column!r} the SMILES column? Name the right one with --smiles."
        raise InputError(message)
    return Collection(
        table,
        joined(parts),
        roles={"graphs": {smiles_column: "smiles"} if smiles_column else {}},
        facts={} if keep_salts else {"salts_reduced": salts},
        problems=problems,
        smiles=pd.Series(texts if are_smiles else written_smiles, dtype="str"),
    )


def _packed(batch: "Atoms", kind_names: list[str]) -> PackedGraphs:
    count = len(batch.kinds)
    adjacency = sparse.csr_array((batch.bond_kinds, tuple(batch.bond_ends)), (count, count))
    no_attributes = np.zeros((count, 0), np.float32)
    names = {"kinds": kind_names, "attributes": [], "edge kinds": ["bond order"]}
    return PackedGraphs(bounds(batch.sizes), adjacency, batch.kinds, no_attributes, names)
