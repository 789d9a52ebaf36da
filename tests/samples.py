"""Small graphs that tests share."""

from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import torch
from hypothesis import strategies as st

import graphken as gk


class Planted(NamedTuple):
    nodes: pd.DataFrame
    edges: pd.DataFrame
    truth: np.ndarray

    def graph(self, **options):
        return gk.read_graph(self.nodes, self.edges, **options)


def planted(sizes=(150,) * 4, known=3, labels=20, columns=6, apart=1.5, homophily=0.85, degree=8, seed=0):
    """Classes c0, c1, ... with Gaussian features. Only the first `known` have labels."""
    rng = np.random.default_rng(seed)
    sizes = np.array(sizes)
    classes, starts = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - sizes
    count, truth = len(classes), np.array([f"c{number}" for number in classes], object)
    sources = rng.integers(count, size=count * degree // 2)
    alike = starts[classes[sources]] + rng.integers(sizes[classes[sources]])
    targets = np.where(rng.random(len(sources)) < homophily, alike, rng.integers(count, size=len(sources)))
    values = apart * rng.standard_normal((len(sizes), columns))[classes] + rng.standard_normal((count, columns))
    given, ids = np.full(count, None), np.array([f"n{row}" for row in range(count)])
    for number in range(known):
        given[starts[number] + rng.choice(sizes[number], labels, replace=False)] = f"c{number}"
    nodes = pd.DataFrame(
        {"id": ids, "label": given, **{f"x{place}": values[:, place].round(4) for place in range(columns)}}
    )
    return Planted(nodes, pd.DataFrame({"source": ids[sources], "target": ids[targets]}), truth)


@st.composite
def edge_lists(draw, bipartite=False):
    """(source count, target count, edge_index), with empty rows, repeats, self-loops and often a hub."""
    sources = draw(st.integers(1, 40))
    targets = draw(st.integers(1, 40)) if bipartite else sources
    count, generator = draw(st.integers(0, 300)), torch.Generator().manual_seed(draw(st.integers(0, 1000)))
    pairs = torch.stack([torch.randint(side, (count,), generator=generator) for side in (sources, targets)])
    pairs[draw(st.integers(0, 1)), : draw(st.integers(0, count))] = 0
    return sources, targets, pairs


def assert_same_gradients(outputs, other_outputs, inputs, other_inputs, tolerance=1e-4):
    """Values, and gradients of a random mix of the outputs."""
    directions = [torch.randn(out.shape) for out in outputs]
    found = []
    for outs, wrt in ((outputs, inputs), (other_outputs, other_inputs)):
        total = sum((out * direction).sum() for out, direction in zip(outs, directions, strict=True))
        found.append([*outs, *torch.autograd.grad(total, wrt, allow_unused=True, materialize_grads=True)])
    for ours, theirs in zip(*found, strict=True):
        scale = max(1, theirs.abs().max().item()) if theirs.numel() else 1
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * scale, check_dtype=False)


class Shapes(NamedTuple):
    graphs: list
    labels: list
    truth: np.ndarray


def shape(kind, rng):
    """A NetworkX graph of that family, with a few stray edges and two colours of node."""
    size = int(rng.integers(12, 22))
    graph = {
        "ring": nx.cycle_graph,
        "star": nx.star_graph,
        "ladder": lambda n: nx.ladder_graph(n // 2),
        "wheel": nx.wheel_graph,
    }[kind](size)
    graph.add_edges_from(rng.integers(len(graph), size=(2, 2)).tolist())
    nx.set_node_attributes(graph, {node: "red" if rng.random() < 0.3 else "blue" for node in graph}, "colour")
    return graph


def shapes(count=60, labels=15, seed=0, kinds=("ring", "star", "ladder", "wheel")):
    """`count` graphs of each family. The last family has no labels."""
    rng, truth = np.random.default_rng(seed), np.repeat(kinds, count).astype(object)
    given = [kind if row % count < labels and kind != kinds[-1] else None for row, kind in enumerate(truth)]
    return Shapes([shape(kind, rng) for kind in truth], given, truth)


def smiles(family, count, seed=0):
    """Distinct made-up molecules: chains of a few groups on a core that the family shares."""
    cores = {"acid": "OC(=O)", "amine": "NC", "arene": "c1ccccc1", "sulfone": "FC(F)(F)S(=O)(=O)C1CCC1"}
    groups, rng, found = ["C", "CC", "C(C)", "CO", "C(C)(C)", "C(Cl)", "C=C"], np.random.default_rng(seed), {}
    while len(found) < count:
        found[cores[family] + "".join(rng.choice(groups, rng.integers(3, 7))) + "C"] = None
    return list(found)


def write_molecules():
    """molecules.csv, with some labels in the column `use` for three of four families, and library.smi."""
    families = ("acid", "amine", "arene", "sulfone")
    rows = [
        (text, name if row < 25 and name != "sulfone" else None)
        for name in families
        for row, text in enumerate(smiles(name, 50))
    ]
    pd.DataFrame(rows, columns=["smiles", "use"]).to_csv("molecules.csv", index=False)
    Path("library.smi").write_text("\n".join([*smiles("acid", 20, 1), *smiles("sulfone", 20, 1)]))
