"""Whole graphs, molecules and their embeddings, in the user's own terms."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.graph_set import GraphSet
from graphken.core.packed import PackedGraphs
from graphken.core.packed import joined as joined_graphs
from graphken.features.graphs import shapes, subtrees
from graphken.features.graphs.node_inputs import commonest
from graphken.results.explain import graph_layout
from graphken.results.explain.subject import Sketch
from graphken.results.explain.traits import Traits, joined

MOST_ATOMS_DRAWN = 120  # A larger molecule is drawn in part, as a plain graph.
FRAGMENT_DEPTH = 2  # Fragments reach up to this many bonds from their middle atom.
MOST_KINDS_COUNTED = 30  # the commonest values of each column of node kinds

# The first columns of `shapes.statistics` are log(1 + count). They count each edge twice and each triangle six times.
TIMES_COUNTED = [1, 2, 1, 1, 1, 6]
GRAPH_COUNTS = ["nodes", "edges", "largest degree", "components", "cycles", "triangles"]
MOLECULE_COUNTS = ["atoms", "bonds", "largest degree", "components", "rings", "triangles"]


@dataclass(frozen=True, eq=False)
class GraphDescriber:
    """The items are those of `parts`, one after another."""

    parts: tuple[PackedGraphs, ...]
    smiles: pd.Series | None  # of the first part, if these are molecules
    texts: dict[int, str] = field(default_factory=dict)  # behind the codes of kinds

    @classmethod
    def of(cls, graphs: GraphSet, parts: tuple[PackedGraphs, ...]) -> Self:
        """The first part starts with the set's readable graphs."""
        smiles = None
        if graphs.smiles is not None and "element" in parts[0].names["kinds"]:
            smiles = graphs.smiles[graphs.readable].reset_index(drop=True)
        return cls(parts, smiles, graphs.texts)

    def traits(self, rows: np.ndarray) -> Traits:
        graphs = self.taken(rows)
        if self.smiles is not None:
            measured = _shape_counts(graphs, MOLECULE_COUNTS) | _attribute_means(graphs)
            return joined(len(rows), _fragments(graphs), measured)
        measured = _shape_counts(graphs, GRAPH_COUNTS) | _attribute_means(graphs) | self._kind_counts(graphs)
        return joined(len(rows), [], measured)

    def neighbours(self, row: int) -> None:
        return None

    def sketch(self, row: int) -> Sketch | None:
        graph = self.taken(np.array([row]))
        node_count = len(graph.kinds)
        if not node_count:
            return None
        if self.smiles is not None and node_count <= MOST_ATOMS_DRAWN:
            from graphken.results.explain import molecules  # RDKit is an extra.

            return molecules.sketch_of(graph)
        return graph_layout.sketch_of(graph)

    def captions(self, rows: np.ndarray) -> list[str]:
        if self.smiles is None:
            return [""] * len(rows)
        return self.smiles.reindex(rows).fillna("").tolist()

    def taken(self, rows: np.ndarray) -> PackedGraphs:
        first = self.parts[0]
        in_first = rows < len(first)
        if in_first.all():
            return first.take(rows)
        second = self.parts[1]
        by_part = joined_graphs([first.take(rows[in_first]), second.take(rows[~in_first] - len(first))])
        order_by_part = np.argsort(~in_first, kind="stable")
        return by_part.take(np.argsort(order_by_part))

    def _kind_counts(self, graphs: PackedGraphs) -> dict[str, np.ndarray]:
        counts = {}
        for name, column in zip(graphs.names["kinds"], graphs.kinds.T, strict=True):
            for code in commonest(column, MOST_KINDS_COUNTED):
                counts[f"nodes with {name} = {self.texts.get(code, code)}"] = graphs.sums(column == code)
        return counts


@dataclass(frozen=True, eq=False)
class EmbeddingDescriber:
    """For graphs that the user gave only as vectors. The items are the rows of `parts`, one after another."""

    parts: tuple[np.ndarray, np.ndarray]

    def traits(self, rows: np.ndarray) -> Traits:
        columns = self.taken(rows).T
        return joined(len(rows), [], {f"column {number}": column for number, column in enumerate(columns)})

    def neighbours(self, row: int) -> None:
        return None

    def sketch(self, row: int) -> None:
        return None

    def captions(self, rows: np.ndarray) -> list[str]:
        return [""] * len(rows)

    def taken(self, rows: np.ndarray) -> np.ndarray:
        first, second = self.parts
        in_first = rows < len(first)
        vectors = np.empty((len(rows), first.shape[1]), np.result_type(first, second))
        vectors[in_first] = first[rows[in_first]]
        vectors[~in_first] = second[rows[~in_first] - len(first)]
        return vectors


def _shape_counts(graphs: PackedGraphs, names: list[str]) -> dict[str, np.ndarray]:
    logarithms = shapes.statistics(graphs)[:, : len(names)]
    counts = np.expm1(logarithms).round() / TIMES_COUNTED
    return dict(zip(names, counts.T, strict=True))


def _attribute_means(graphs: PackedGraphs) -> dict[str, np.ndarray]:
    sizes = graphs.sizes.clip(min=1)
    columns = zip(graphs.names["attributes"], graphs.attributes.T, strict=True)
    return {f"mean {name}": graphs.sums(column) / sizes for name, column in columns}


def _fragments(graphs: PackedGraphs) -> list[tuple[sparse.csr_array, Callable[[int], str]]]:
    hashes = subtrees.grown(graphs, subtrees.row_hashes(graphs.kinds), FRAGMENT_DEPTH)
    return [_fragments_of_depth(graphs, hashes[depth], depth) for depth in range(1, FRAGMENT_DEPTH + 1)]


def _fragments_of_depth(
    graphs: PackedGraphs, hashes: np.ndarray, depth: int
) -> tuple[sparse.csr_array, Callable[[int], str]]:
    """A column for each distinct surroundings of an atom, named by the fragment around the first atom that has them."""
    from graphken.results.explain.molecules import fragment  # RDKit is an extra.

    _, first_atoms, columns = np.unique(hashes, return_index=True, return_inverse=True)
    held = sparse.csr_array((np.ones(len(columns)), (graphs.owners, columns)), shape=(len(graphs), len(first_atoms)))

    @cache
    def name(column: int) -> str:
        return fragment(graphs, int(first_atoms[column]), depth)

    return held, name
