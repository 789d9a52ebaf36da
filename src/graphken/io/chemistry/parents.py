"""The neutral parent of a salt, a mixture or an ion."""

import re
from collections.abc import Callable
from typing import Any

from rdkit import Chem
from rdkit.Chem.MolStandardize import rdMolStandardize
from rdkit.Chem.SaltRemover import SaltRemover

MIXED_OR_PROTONATED = re.compile(r"\.|H\d?\+|\[\d?H")
CARBON = Chem.MolFromSmarts("[#6]")
LARGE_COUNTER_IONS = {  # RDKit's own list has the small ones.
    "pamoate": "OC(=O)c1cc2ccccc2c(Cc2c(O)c(cc3ccccc23)C(O)=O)c1O",
    "xinafoate": "OC(=O)c1ccc2ccccc2c1O",
    "napadisylate": "OS(=O)(=O)c1cccc2c(cccc12)S(O)(=O)=O",
    "napsylate": "OS(=O)(=O)c1ccc2ccccc2c1",
    "besylate": "OS(=O)(=O)c1ccccc1",
    "camsylate": "CC1(C)C2CCC1(CS(O)(=O)=O)C(=O)C2",
    "lauryl sulfate": "CCCCCCCCCCCCOS(O)(=O)=O",
    "stearate": "CCCCCCCCCCCCCCCCCC(O)=O",
    "lactobionate": "OCC(O)C(OC1OC(CO)C(O)C(O)C1O)C(O)C(O)C(O)=O",
    "gluconate": "OCC(O)C(O)C(O)C(O)C(O)=O",
    "citrate": "OC(=O)CC(O)(CC(O)=O)C(O)=O",
    "meglumine": "CNCC(O)C(O)C(O)C(O)CO",
    "benzathine": "C(CNCc1ccccc1)NCc1ccccc1",
}


def may_have_parent(molecule: Any, smiles: str) -> bool:
    """A quick test. It passes a zwitterion, and not a nitro group."""
    return bool(MIXED_OR_PROTONATED.search(smiles) or Chem.GetFormalCharge(molecule))


def parent_finder() -> Callable[[Any], Any]:
    """Common counter-ions go first, since one may be larger than the drug beside it."""
    remover = SaltRemover()
    remover.salts += map(Chem.MolFromSmarts, LARGE_COUNTER_IONS.values())
    chooser = rdMolStandardize.LargestFragmentChooser(preferOrganic=True)
    uncharger = rdMolStandardize.Uncharger()

    def parent(molecule: Any) -> Any:
        if len(Chem.GetMolFrags(molecule)) > 1:
            rest = remover.StripMol(molecule, dontRemoveEverything=True, sanitize=False)
            molecule = chooser.choose(rest if rest.HasSubstructMatch(CARBON) else molecule)  # as for zinc gluconate
        neutral = uncharger.uncharge(molecule)
        if not Chem.SanitizeMol(neutral, catchErrors=True):
            return neutral
        Chem.FastFindRings(molecule)
        return molecule  # An ion such as cyclopentadienide is aromatic only with its charge.

    return parent
