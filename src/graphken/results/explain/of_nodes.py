"""The nodes of one graph, in the user's own terms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.graph import NodeSet
from graphken.features.nodes.words import counts_of
from graphken.results.explain.subject import Sketch
from graphken.results.explain.traits import Traits, joined
from graphken.runtime import workspace

MOST_DRAWN, MOST_COLUMNS = 16, 1000


@dataclass(frozen=True, eq=False)
class NodeDescriber:
    nodes: NodeSet
    encoding: dict[str, Any]
    adjacency: sparse.csr_array

    def traits(self, rows: np.ndarray) -> Traits:
        kinds, columns, matrix = self.encoding["columns"], self.nodes.columns, self.nodes.matrix
        held: list[tuple[Any, Any]] = []
        measured = {"edges": self.adjacency.indptr[rows + 1] - self.adjacency.indptr[rows]}
        for name, kind in kinds.items():
            if kind in ("text", "category"):
                learned: dict[str, Any] = {}
                counts = counts_of(columns[name].iloc[rows], learned, split=kind == "text")
                form = f"{name} = " * (kind != "text")
                held.append((counts, [form + word for word in learned["vocabulary"]].__getitem__))
            elif kind == "number":
                measured[name] = workspace.read(columns[name].to_numpy(), rows)
            elif kind == "date":
                dates = columns[name].iloc[rows]
                measured[f"{name}, days before the latest"] = (
                    (columns[name].max() - dates) / pd.Timedelta(days=1)
                ).to_numpy(float)
        if counted := [name for name, kind in kinds.items() if kind == "count"]:
            held.append((columns[counted].iloc[rows].fillna(0).to_numpy(), counted.__getitem__))
        if matrix is not None and self.encoding["matrix"]["counts"]:
            held.append((workspace.read(matrix, rows), "feature {}".format))
        elif matrix is not None:
            values = workspace.read(matrix, rows)[:, :MOST_COLUMNS]
            values = values.toarray() if sparse.issparse(values) else values
            measured |= {f"feature {place}": column for place, column in enumerate(values.T)}
        return joined(len(rows), held, measured)

    def neighbours(self, row: int) -> np.ndarray:
        """In a typed graph, nodes of other types stand for the nodes of this type that they link to."""
        found = self._linked(row)
        through = [self._linked(other)[:50] for other in found[found >= len(self.nodes)][:50]]
        found = np.unique(np.concatenate([found, *through])) if through else found
        return found[(found < len(self.nodes)) & (found != row)]

    def sketch(self, row: int) -> Sketch:
        every = self.neighbours(row)
        shown = every[np.linspace(0, len(every), min(len(every), MOST_DRAWN), endpoint=False).astype(int)]
        angles = 2 * np.pi * np.arange(len(shown)) / max(len(shown), 1)
        places = np.vstack([[0, 0], 2 * np.column_stack([np.cos(angles), np.sin(angles)])])
        ends = np.column_stack([np.zeros(len(shown), int), np.arange(1, len(shown) + 1)])
        return Sketch(places, ends, [""] * len(places), items=np.append(row, shown), left_out=len(every) - len(shown))

    def captions(self, rows: np.ndarray) -> list[str]:
        texts = [name for name, kind in self.encoding["columns"].items() if kind == "text"]
        return self.nodes.columns[texts[0]].iloc[rows].fillna("").tolist() if texts else [""] * len(rows)

    def _linked(self, node: int) -> np.ndarray:
        return workspace.read(self.adjacency.indices, slice(*self.adjacency.indptr[node : node + 2]))
