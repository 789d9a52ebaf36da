"""The ten pairs of the GOOD-D benchmark (Liu et al., WSDM 2023): one set is familiar, and the other gives strangers."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

import graphken as gk
from benchmarks.data import graph_sets
from graphken.core.labels import Labels
from graphken.core.packed import joined
from graphken.nn.networks.batch import Batch

PAIRS = {
    "BZR": "COX2",
    "PTC_MR": "MUTAG",
    "AIDS": "DHFR",
    "ENZYMES": "PROTEINS",
    "IMDB-MULTI": "IMDB-BINARY",
    "Tox21": "SIDER",
    "FreeSolv": "ToxCast",
    "BBBP": "BACE",
    "ClinTox": "Lipophilicity",
    "ESOL": "MUV",
}


class Part(NamedTuple):
    name: str
    rows: np.ndarray


class Split(NamedTuple):
    training: Part
    test: Part
    strangers: dict[str, Part]  # the file's "first" rows, as in the protocol, and a "random" sample


@cache
def load(name, keep_salts=False):
    """The protocol drops the node labels and attributes of TU sets, which differ from file to file."""
    if name in graph_sets.MOLECULES:
        return gk.read_graphs(graph_sets.path_of(name), keep_salts=keep_salts, **graph_sets.MOLECULES[name][1])
    return gk.read_graphs(graph_sets.path_of(name), structure_only=True)


def split(known, strangers, seed, most_known=None):
    rng, others = np.random.default_rng(seed), load(strangers).readable
    order = rng.permutation(load(known).readable)[:most_known]
    training, test = np.split(order, [int(0.9 * len(order))])
    test = test[: len(others)]
    samples = {"first": others[: len(test)], "random": rng.choice(others, len(test), replace=False)}
    return Split(
        Part(known, training), Part(known, test), {how: Part(strangers, rows) for how, rows in samples.items()}
    )


def packed(*parts, keep_salts=False):
    return joined([load(name, keep_salts).packed.take(rows) for name, rows in parts])


def graph_set(*parts):
    graphs = packed(*parts)
    return gk.GraphSet(pd.Series(range(len(graphs))), graphs, Labels.none(len(graphs)))


def atom_features(molecule):
    """The nine numbers of the Open Graph Benchmark."""
    hybridisations = ["SP", "SP2", "SP3", "SP3D", "SP3D2"]
    return [
        (
            (atom.GetAtomicNum() - 1) % 119,
            int(atom.GetChiralTag()),
            atom.GetTotalDegree(),
            atom.GetFormalCharge() + 5,
            atom.GetTotalNumHs(),
            atom.GetNumRadicalElectrons(),
            [*hybridisations, str(atom.GetHybridization())].index(str(atom.GetHybridization())),
            atom.GetIsAromatic(),
            atom.IsInRing(),
        )
        for atom in molecule.GetAtoms()
    ]


def protocol_batch(*parts):
    """The graphs with the protocol's features: the constant 1, or the atoms' nine numbers with salts kept."""
    graphs = packed(*parts, keep_salts=True)
    if parts[0].name not in graph_sets.MOLECULES:
        return Batch(graphs, torch.ones(graphs.starts[-1], 1))
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        molecules = (
            Chem.RemoveAllHs(Chem.MolFromSmiles(text)) for name, rows in parts for text in load(name).smiles[rows]
        )
        return Batch(graphs, torch.tensor([atom for molecule in molecules for atom in atom_features(molecule)]).float())
