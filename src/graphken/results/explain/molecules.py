"""Packed molecules back in RDKit, to name their fragments and to lay them out."""

import re
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor

from graphken.core.packed import PackedGraphs
from graphken.results.explain.subject import AROMATIC_BOND, DOUBLE_BOND, SINGLE_BOND, TRIPLE_BOND, Sketch

BOND_TYPES = {
    SINGLE_BOND: Chem.BondType.SINGLE,
    AROMATIC_BOND: Chem.BondType.AROMATIC,
    DOUBLE_BOND: Chem.BondType.DOUBLE,
    TRIPLE_BOND: Chem.BondType.TRIPLE,
}
BOND_LENGTH = 1.5  # in RDKit's layouts
CARBON = 6
MOST_CHARGE_SIGNS = 3
HYDROGEN_TEXTS = ["", "H", "H₂", "H₃", "H₄"]
# Atoms that SMILES can write without brackets.
BRACKETED_PLAIN_ATOM = re.compile(r"\[(cH?|[BCFINOPSnos]|Br|Cl)\]")


def fragment(graphs: PackedGraphs, atom: int, depth: int) -> str:
    """The SMILES of the atoms within `depth` bonds of one. Hydrogens are shown, except on aromatic carbon."""
    owner = graphs.owners[atom]
    graph = graphs.take(np.array([owner]))
    is_reached = np.arange(len(graph.kinds)) == atom - graphs.starts[owner]
    for _ in range(depth):
        is_reached |= graph.links @ is_reached > 0
    smiles = Chem.MolFragmentToSmiles(_molecule(graph), np.flatnonzero(is_reached).tolist(), allHsExplicit=True)
    return BRACKETED_PLAIN_ATOM.sub(lambda match: match[1].removesuffix("H"), smiles)


def sketch_of(graph: PackedGraphs) -> Sketch:
    molecule = _molecule(graph)
    rdDepictor.Compute2DCoords(molecule)
    places = molecule.GetConformer().GetPositions()[:, :2] / BOND_LENGTH
    texts = [
        _atom_text(element, charge, hydrogens, degree)
        for (element, charge, hydrogens, _), degree in zip(graph.kinds.tolist(), graph.degrees, strict=True)
    ]
    ends, orders = _bonds(graph)
    return Sketch(places, ends, texts, orders, nodes=np.arange(len(texts)))


def _atom_text(element: int, charge: int, hydrogens: int, degree: int) -> str:
    """As in a skeletal formula, where a bonded carbon with no charge is a bare corner."""
    if element == CARBON and degree and not charge:
        return ""
    symbol = Chem.GetPeriodicTable().GetElementSymbol(element)
    attached = HYDROGEN_TEXTS[min(hydrogens, len(HYDROGEN_TEXTS) - 1)]
    sign = "+" if charge > 0 else "\N{MINUS SIGN}"
    return symbol + attached + sign * min(abs(charge), MOST_CHARGE_SIGNS)


def _bonds(graph: PackedGraphs) -> tuple[np.ndarray, np.ndarray]:
    """The two ends and the doubled order of each bond, once."""
    sources = np.arange(len(graph.kinds)).repeat(graph.degrees)
    targets = graph.adjacency.indices
    is_forward = sources < targets
    return np.column_stack([sources, targets])[is_forward], graph.adjacency.data[is_forward]


def _molecule(graph: PackedGraphs) -> Any:
    molecule = Chem.RWMol()
    for element, charge, hydrogens, _ in graph.kinds.tolist():
        atom = Chem.Atom(element)
        atom.SetFormalCharge(charge)
        atom.SetNumExplicitHs(hydrogens)
        molecule.AddAtom(atom)
    ends, orders = _bonds(graph)
    for (first, second), order in zip(ends.tolist(), orders.tolist(), strict=True):
        molecule.AddBond(first, second, BOND_TYPES.get(order, Chem.BondType.SINGLE))
    molecule.UpdatePropertyCache(strict=False)
    return molecule
