"""The nodes of one graph, in the user's own terms."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.graph import Graph, NodeSet, Relation
from graphken.features.nodes.activity import Activity
from graphken.features.nodes.blocks import CountMatrix
from graphken.features.nodes.encoding import Encoding, NodeSetEncoding
from graphken.features.nodes.words import Vocabulary
from graphken.results.explain.subject import Sketch
from graphken.results.explain.traits import Traits, joined
from graphken.runtime import workspace

MOST_DRAWN = 16  # neighbours in a sketch
MOST_COLUMNS = 1000  # of a matrix of measurements, that can be traits
MOST_FOLLOWED = 50  # links at each step through a node of another type
SKETCH_RADIUS = 2


@dataclass(frozen=True, eq=False)
class NodeDescriber:
    nodes: NodeSet
    encoding: NodeSetEncoding
    adjacency: sparse.csr_array
    activity: Activity | None = None
    edges: Relation | None = None  # on which the activity is measured

    @classmethod
    def of(cls, graph: Graph, encoding: Encoding, adjacency: sparse.csr_array) -> Self:
        edges = None if encoding.activity is None else graph.edges
        return cls(graph.nodes, encoding.classified, adjacency, encoding.activity, edges)

    def traits(self, rows: np.ndarray) -> Traits:
        columns = self.nodes.columns
        held: list[tuple[Any, Any]] = []
        measured = self._of_edges(rows)
        for name, kind in self.encoding.columns.items():
            if kind in ("text", "category"):
                vocabulary, counts = Vocabulary.fit_transform(columns[name].iloc[rows], split=kind == "text")
                prefix = "" if kind == "text" else f"{name} = "
                held.append((counts, [prefix + term for term in vocabulary.terms].__getitem__))
            elif kind == "number":
                measured[name] = workspace.read(columns[name].to_numpy(), rows)
            elif kind == "date":
                age = columns[name].max() - columns[name].iloc[rows]
                measured[f"{name}, days before the latest"] = (age / pd.Timedelta(days=1)).to_numpy(float)
        if counted := self._columns_of("count"):
            held.append((columns[counted].iloc[rows].fillna(0).to_numpy(), counted.__getitem__))
        match self.encoding.makers.get("matrix"):
            case None:
                pass
            case CountMatrix():
                held.append((workspace.read(self.nodes.matrix, rows), "feature {}".format))
            case _:
                values = workspace.read(self.nodes.matrix, rows)[:, :MOST_COLUMNS]
                values = values.toarray() if sparse.issparse(values) else values
                measured |= {f"feature {place}": column for place, column in enumerate(values.T)}
        traits = joined(len(rows), held, measured)
        if self.activity is None:
            return traits
        return traits._replace(topics={measure.name: measure.topic for measure in self.activity.measures})

    def neighbours(self, row: int) -> np.ndarray:
        """In a typed graph, nodes of other types stand for the nodes of this type that they link to."""
        linked = self._linked(row)
        of_other_types = linked[linked >= len(self.nodes)][:MOST_FOLLOWED]
        if len(of_other_types):
            beyond = [self._linked(node)[:MOST_FOLLOWED] for node in of_other_types]
            linked = np.unique(np.concatenate([linked, *beyond]))
        return linked[(linked < len(self.nodes)) & (linked != row)]

    def sketch(self, row: int) -> Sketch:
        """The node in the middle of a ring of its neighbours."""
        neighbours = self.neighbours(row)
        count = min(len(neighbours), MOST_DRAWN)
        shown = neighbours[np.linspace(0, len(neighbours), count, endpoint=False).astype(int)]
        angles = 2 * np.pi * np.arange(count) / max(count, 1)
        places = np.vstack([[0, 0], SKETCH_RADIUS * np.column_stack([np.cos(angles), np.sin(angles)])])
        ends = np.column_stack([np.zeros(count, int), np.arange(1, count + 1)])
        return Sketch(places, ends, [""] * len(places), items=np.append(row, shown), left_out=len(neighbours) - count)

    def captions(self, rows: np.ndarray) -> list[str]:
        if not (texts := self._columns_of("text")):
            return [""] * len(rows)
        return self.nodes.columns[texts[0]].iloc[rows].fillna("").tolist()

    def _of_edges(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        if self.activity is None or self.edges is None:
            return {"edges": self.adjacency.indptr[rows + 1] - self.adjacency.indptr[rows]}
        return self.activity.described(self.edges, len(self.nodes), rows)

    def _columns_of(self, wanted: str) -> list[str]:
        return [name for name, kind in self.encoding.columns.items() if kind == wanted]

    def _linked(self, node: int) -> np.ndarray:
        return workspace.read(self.adjacency.indices, slice(*self.adjacency.indptr[node : node + 2]))
