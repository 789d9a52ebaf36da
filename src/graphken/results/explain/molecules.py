"""Packed molecules back in RDKit, to name their fragments and to lay them out."""

import re
from typing import Any

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor

from graphken.core.packed import PackedGraphs
from graphken.results.explain.subject import Sketch

BONDS = {2: Chem.BondType.SINGLE, 3: Chem.BondType.AROMATIC, 4: Chem.BondType.DOUBLE, 6: Chem.BondType.TRIPLE}
BOND_LENGTH = 1.5


def _bonds(graph: PackedGraphs) -> tuple[np.ndarray, np.ndarray]:
    ends = np.column_stack([np.arange(len(graph.kinds)).repeat(graph.degrees), graph.adjacency.indices])
    once = ends[:, 0] < ends[:, 1]
    return ends[once], graph.adjacency.data[once]


def _molecule(graph: PackedGraphs) -> Any:
    molecule = Chem.RWMol()
    for element, charge, hydrogens, _ in graph.kinds.tolist():
        atom = Chem.Atom(element)
        atom.SetFormalCharge(charge)
        atom.SetNumExplicitHs(hydrogens)
        molecule.AddAtom(atom)
    ends, orders = _bonds(graph)
    for (first, second), order in zip(ends.tolist(), orders.tolist(), strict=True):
        molecule.AddBond(first, second, BONDS.get(order, Chem.BondType.SINGLE))
    molecule.UpdatePropertyCache(strict=False)
    return molecule


def fragment(graphs: PackedGraphs, atom: int, depth: int) -> str:
    """The SMILES of the atoms within `depth` bonds of one. Hydrogens are shown, except on aromatic carbon."""
    graph, centre = graphs.take(graphs.owners[[atom]]), int(atom - graphs.starts[graphs.owners[atom]])
    reached = np.arange(len(graph.kinds)) == centre
    for _ in range(depth):
        reached |= graph.links @ reached > 0
    written = Chem.MolFragmentToSmiles(_molecule(graph), np.flatnonzero(reached).tolist(), allHsExplicit=True)
    return re.sub(r"\[(cH?|[BCFINOPSnos]|Br|Cl)\]", lambda found: found[1].removesuffix("H"), written)


def sketch_of(graph: PackedGraphs) -> Sketch:
    molecule = _molecule(graph)
    rdDepictor.Compute2DCoords(molecule)
    symbol, texts = Chem.GetPeriodicTable().GetElementSymbol, []
    for (element, charge, hydrogens, _), degree in zip(graph.kinds.tolist(), graph.degrees, strict=True):
        sign = ("+" if charge > 0 else "\N{MINUS SIGN}") * min(abs(charge), 3)
        attached = "H" * (hydrogens > 0) + "₀₁₂₃₄"[min(hydrogens, 4)] * (hydrogens > 1)
        texts.append("" if element == 6 and degree and not charge else symbol(element) + attached + sign)
    ends, orders = _bonds(graph)
    places = molecule.GetConformer().GetPositions()[:, :2] / BOND_LENGTH
    return Sketch(places, ends, texts, orders, nodes=np.arange(len(texts)))
