"""Molecules as arrays, through RDKit. Worker processes import this file, so it loads little else."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdMolDescriptors

from graphken.io.chemistry.parents import may_have_parent, parent_finder

ATOM_KINDS = ["element", "charge", "hydrogens", "in ring"]
MAX_ATOMS = 5000  # A molecule's bonds are read as a dense matrix.
MAX_SMILES_LENGTH = 20 * MAX_ATOMS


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
    parse = _smiles_parser() if are_smiles else _from_block
    parent_of = parent_finder()
    arrays = _Arrays()
    problems = {}
    salts = 0
    written_smiles = []
    with rdBase.BlockLogs():
        for row, text in enumerate(texts):
            try:
                molecule = _checked(parse, text)
            except (ValueError, RuntimeError) as error:
                molecule = Chem.Mol()
                problems[row] = str(error).strip().splitlines()[0].rstrip(".")
            if are_smiles:
                smiles = str(text)
            else:
                smiles = Chem.MolToSmiles(molecule)
                written_smiles.append(smiles)
            if not keep_salts and row not in problems and may_have_parent(molecule, smiles):
                whole_size = molecule.GetNumAtoms()
                molecule = parent_of(molecule)
                if molecule.GetNumAtoms() < whole_size:
                    salts += 1
            arrays.add(molecule)
    sizes = np.array(arrays.sizes)
    return Atoms(sizes, arrays.atom_kinds(), arrays.bond_ends(), arrays.bond_kinds(), problems, salts, written_smiles)


class _Arrays:
    """Gathers molecules. An atom's invariant is RDKit's hash of its properties, so each is described only once."""

    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.invariants: list[int] = []
        self.kinds_by_invariant: dict[int, tuple[int, ...]] = {}
        self.bond_cells: list[np.ndarray] = []  # by molecule: places in its flattened adjacency matrix
        self.bond_orders: list[np.ndarray] = []

    def add(self, molecule: Any) -> None:
        invariants = rdMolDescriptors.GetConnectivityInvariants(molecule)
        for invariant in set(invariants).difference(self.kinds_by_invariant):
            atom = molecule.GetAtomWithIdx(invariants.index(invariant))
            kinds = atom.GetAtomicNum(), atom.GetFormalCharge(), atom.GetTotalNumHs(), atom.IsInRing()
            self.kinds_by_invariant[invariant] = kinds
        self.sizes.append(len(invariants))
        self.invariants += invariants

        orders = _bond_orders(molecule).ravel()
        cells = (orders > 0).nonzero()[0]
        self.bond_cells.append(cells)
        self.bond_orders.append(orders[cells])

    def atom_kinds(self) -> np.ndarray:
        distinct = sorted(self.kinds_by_invariant)
        kinds = np.array([self.kinds_by_invariant[invariant] for invariant in distinct], np.int32)
        return kinds.reshape(-1, len(ATOM_KINDS))[np.searchsorted(distinct, self.invariants)]

    def bond_ends(self) -> np.ndarray:
        counts = [len(cells) for cells in self.bond_cells]
        within_molecule = np.array(np.divmod(np.concatenate(self.bond_cells), np.repeat(self.sizes, counts)))
        first_atoms = np.cumsum(self.sizes) - self.sizes
        return (within_molecule + np.repeat(first_atoms, counts)).astype(np.int32)

    def bond_kinds(self) -> np.ndarray:
        return (2 * np.concatenate(self.bond_orders)).astype(np.int32)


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
        if len(text) > MAX_SMILES_LENGTH or (molecule := Chem.MolFromSmiles(text, options)) is None:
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
    if not count:
        raise ValueError("no atoms")
    if count > MAX_ATOMS:
        raise ValueError(f"more than {MAX_ATOMS:,} atoms")
    Chem.SanitizeMol(molecule)
    bare = molecule if count == molecule.GetNumHeavyAtoms() else Chem.RemoveAllHs(molecule)
    return bare if bare.GetNumAtoms() else molecule  # Hydrogen itself keeps its atoms.
