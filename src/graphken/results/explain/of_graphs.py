"""Whole graphs and molecules, in the user's own terms."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import shortest_path

from graphken.core.graph_set import GraphSet
from graphken.core.packed import PackedGraphs
from graphken.core.packed import joined as joined_graphs
from graphken.features.graphs import shapes, subtrees
from graphken.features.graphs.node_inputs import commonest
from graphken.results.explain.subject import Sketch
from graphken.results.explain.traits import Traits, joined

MOST_DRAWN, MOST_ATOMS = 40, 120


@dataclass(frozen=True, eq=False)
class GraphDescriber:
    """The items are those of `parts`, one after another."""

    parts: tuple[PackedGraphs, ...]
    smiles: pd.Series | None  # of the first part, if these are molecules
    texts: dict[int, str] = field(default_factory=dict)  # behind the codes of kinds

    @classmethod
    def of(cls, graphs: GraphSet, parts: tuple[PackedGraphs, ...]) -> "GraphDescriber":
        """The first part starts with the set's readable graphs."""
        has_atoms = graphs.smiles is not None and "element" in parts[0].names["kinds"]
        return cls(parts, graphs.smiles[graphs.readable].reset_index(drop=True) if has_atoms else None, graphs.texts)  # type: ignore[index]

    def traits(self, rows: np.ndarray) -> Traits:
        graphs, (node, edge) = self.taken(rows), ("node", "edge") if self.smiles is None else ("atom", "bond")
        counts = np.expm1(shapes.statistics(graphs)[:, :6]).round() / [1, 2, 1, 1, 1, 6]
        names = [
            f"{node}s",
            f"{edge}s",
            "largest degree",
            "components",
            "cycles" if self.smiles is None else "rings",
            "triangles",
        ]
        measured, sizes = dict(zip(names, counts.T, strict=True)), graphs.sizes.clip(1)
        for name, column in zip(graphs.names["attributes"], graphs.attributes.T, strict=True):
            measured[f"mean {name}"] = graphs.sums(column) / sizes
        if self.smiles is not None:
            depths = enumerate(subtrees.grown(graphs, subtrees.row_hashes(graphs.kinds), 2))
            return joined(len(rows), [_patterns(graphs, hashes, depth) for depth, hashes in depths if depth], measured)
        for name, column in zip(graphs.names["kinds"], graphs.kinds.T, strict=True):
            for code in commonest(column, 30):
                measured[f"nodes with {name} = {self.texts.get(code, code)}"] = graphs.sums(column == code)
        return joined(len(rows), [], measured)

    def neighbours(self, row: int) -> None:
        return None

    def sketch(self, row: int) -> Sketch | None:
        graph = self.taken(np.array([row]))
        if not (count := len(graph.kinds)):
            return None
        if self.smiles is not None and count <= MOST_ATOMS:
            from graphken.results.explain.molecules import sketch_of

            return sketch_of(graph)
        nodes = np.arange(count)
        if count > MOST_DRAWN:  # the busiest of the nodes nearest to the busiest
            hops = shortest_path(graph.links, unweighted=True, indices=graph.degrees.argmax())
            nodes = np.sort(np.lexsort((-graph.degrees, hops))[:MOST_DRAWN])
        links = graph.links[nodes][:, nodes].toarray()
        return Sketch(
            _laid_out(links), np.argwhere(np.triu(links)), [""] * len(nodes), nodes=nodes, left_out=count - len(nodes)
        )

    def captions(self, rows: np.ndarray) -> list[str]:
        return [""] * len(rows) if self.smiles is None else self.smiles.reindex(rows).fillna("").tolist()

    def taken(self, rows: np.ndarray) -> PackedGraphs:
        first = rows < len(self.parts[0])
        if first.all():
            return self.parts[0].take(rows)
        both = joined_graphs([self.parts[0].take(rows[first]), self.parts[1].take(rows[~first] - len(self.parts[0]))])
        return both.take(np.argsort(np.argsort(~first, kind="stable")))


@dataclass(frozen=True, eq=False)
class EmbeddingDescriber:
    parts: tuple[np.ndarray, np.ndarray]

    def taken(self, rows: np.ndarray) -> np.ndarray:
        first, second = self.parts
        return np.where(
            (rows < len(first))[:, None], first[rows.clip(max=len(first) - 1)], second[(rows - len(first)).clip(0)]
        )

    def traits(self, rows: np.ndarray) -> Traits:
        columns = self.taken(rows).T
        return joined(len(rows), [], {f"column {place}": column for place, column in enumerate(columns)})

    def neighbours(self, row: int) -> None:
        return None

    def sketch(self, row: int) -> None:
        return None

    def captions(self, rows: np.ndarray) -> list[str]:
        return [""] * len(rows)


def _patterns(graphs: PackedGraphs, hashes: np.ndarray, depth: int) -> tuple[Any, Any]:
    """Each atom's surroundings, named by the fragment around the first atom that has them."""
    from graphken.results.explain.molecules import fragment

    _, first, places = np.unique(hashes, return_index=True, return_inverse=True)
    held = sparse.csr_array((np.ones(len(places)), (graphs.owners, places)), (len(graphs), len(first)))
    return held, cache(lambda column: fragment(graphs, int(first[column]), depth))


def _laid_out(links: np.ndarray) -> np.ndarray:
    """Distances on the page as near as they can be to those in the graph (stress majorisation)."""
    hops = shortest_path(links, unweighted=True)
    hops = np.where(np.isinf(hops), hops[np.isfinite(hops)].max() + 1, hops)
    places = np.random.default_rng(0).standard_normal((len(hops), 2))
    for _ in range(30):
        gaps = places[:, None] - places
        places = (gaps * (hops / np.linalg.norm(gaps, axis=2).clip(1e-6))[..., None]).mean(1)
    return places
