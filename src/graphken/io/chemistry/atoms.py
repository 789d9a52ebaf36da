"""Molecules as arrays, through RDKit. Worker processes import this file, so it loads little else."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from graphken.io.chemistry.parents import may_have_parent, parent_finder

ATOM_KINDS = ["element", "charge", "hydrogens", "in ring"]
MAX_ATOMS = 5000


class Atoms(NamedTuple):
    sizes: np.ndarray
    kinds: np.ndarray
    bond_ends: np.ndarray  # two rows, with each bond both ways
    bond_kinds: np.ndarray  # twice the order, so that an aromatic bond is 3
    problems: dict[int, str]
    salts: int
    smiles: list[str]  # only of molecules that did not come as SMILES


def atoms_of(texts: Sequence[str | None], are_smiles: bool, keep_salts: bool) -> Atoms:
    """Python loops over atoms would cost five times the parse, so each molecule takes two calls that give arrays."""
    parse, parent = _smiles_parser() if are_smiles else _from_block, parent_finder()
    sizes, invariants, cells, orders, problems, salts, smiles = [], [], [], [], {}, 0, []
    described: dict[int, tuple[int, ...]] = {}
    with rdBase.BlockLogs():
        for row, text in enumerate(texts):
            try:
                molecule = _checked(parse, text)
            except (ValueError, RuntimeError) as error:
                molecule, problems[row] = Chem.Mol(), str(error).strip().splitlines()[0].rstrip(".")
            if not are_smiles:
                smiles.append(Chem.MolToSmiles(molecule))
            written = str(text) if are_smiles else smiles[-1]
            if not keep_salts and row not in problems and may_have_parent(molecule, written):
                whole, molecule = molecule.GetNumAtoms(), parent(molecule)
                salts += molecule.GetNumAtoms() < whole
            own = rdMolDescriptors.GetConnectivityInvariants(molecule)
            for invariant in set(own).difference(described):
                atom = molecule.GetAtomWithIdx(own.index(invariant))
                described[invariant] = (
                    atom.GetAtomicNum(),
                    atom.GetFormalCharge(),
                    atom.GetTotalNumHs(),
                    atom.IsInRing(),
                )
            matrix = _bond_orders(molecule).ravel()
            sizes.append(len(own))
            invariants += own
            cells.append((matrix > 0).nonzero()[0])
            orders.append(matrix[cells[-1]])
    counts, known = [len(found) for found in cells], sorted(described)
    ends = np.array(np.divmod(np.concatenate(cells), np.repeat(sizes, counts)))
    kinds = np.array([described[invariant] for invariant in known], np.int32).reshape(-1, len(ATOM_KINDS))
    return Atoms(
        np.array(sizes),
        kinds[np.searchsorted(known, invariants)],
        (ends + np.repeat(np.cumsum(sizes) - sizes, counts)).astype(np.int32),
        (2 * np.concatenate(orders)).astype(np.int32),
        problems,
        salts,
        smiles,
    )


def _bond_orders(molecule: Any) -> np.ndarray:
    """RDKit gives a dative bond an order one way only, and an unspecified bond none. Both count as single."""
    orders = Chem.GetAdjacencyMatrix(molecule, True)
    if np.count_nonzero(orders) == 2 * molecule.GetNumBonds():
        return orders
    return np.maximum(orders, Chem.GetAdjacencyMatrix(molecule))


def _smiles_parser() -> Callable[[str], Any]:
    options: Any = Chem.SmilesParserParams()
    # By default RDKit would read "CC O" as ethane with a name.
    options.sanitize = options.removeHs = options.parseName = False

    def parse(text: str) -> Any:
        if len(text) > 20 * MAX_ATOMS or (molecule := Chem.MolFromSmiles(text, options)) is None:
            raise ValueError("not a valid SMILES")
        return molecule

    return parse


def _from_block(text: str) -> Any:
    if (molecule := Chem.MolFromMolBlock(text, sanitize=False, removeHs=False)) is None:
        raise ValueError("not a valid mol block")
    return molecule


def _checked(parse: Callable[[str], Any], text: str | None) -> Any:
    if not text:
        raise ValueError("blank")
    molecule = parse(text)
    count = molecule.GetNumAtoms()
    if not 0 < count <= MAX_ATOMS:
        raise ValueError(f"more than {MAX_ATOMS:,} atoms" if count else "no atoms")
    Chem.SanitizeMol(molecule)
    bare = molecule if count == molecule.GetNumHeavyAtoms() else Chem.RemoveAllHs(molecule)
    return bare if bare.GetNumAtoms() else molecule  # Hydrogen itself keeps its atoms.
