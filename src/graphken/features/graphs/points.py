"""Graphs or embeddings as points, for the default to compare. A point depends on its own graph alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from graphken.core.method import State
from graphken.core.packed import PackedGraphs
from graphken.features.embedding import axes_of, unit
from graphken.features.graphs import attributes, shapes, subtrees
from graphken.features.scaling import z_scores

DENSE_PATTERNS, RARE = 128, 2**subtrees.COLUMN_BITS
GRID = 16  # On this grid sums of products are exact in float32, so a distance does not depend on its batch.
WAVES = (("nodes", 2), ("edges", 2))
WIDEST, SUMMARISED, FOLDED = 256, 24, 128


@dataclass(frozen=True, eq=False)
class Points:
    """A point is a row of `dense` and a row of `rare` side by side. `summary` has a few standardised columns."""

    dense: np.ndarray
    rare: sparse.csr_array
    summary: np.ndarray
    signatures: np.ndarray  # equal for repeats

    def __len__(self) -> int:
        return len(self.dense)

    def take(self, rows: Any) -> "Points":
        return Points(self.dense[rows], self.rare[rows], self.summary[rows], self.signatures[rows])

    def then(self, more: "Points") -> "Points":
        dense, summary = np.vstack([self.dense, more.dense]), np.vstack([self.summary, more.summary])
        return Points(
            dense, sparse.vstack([self.rare, more.rare]), summary, np.append(self.signatures, more.signatures)
        )

    def embedding(self) -> np.ndarray:
        """Unit rows of a fixed width. The rare patterns are folded into a few columns, with signs that cancel."""
        rare, signs = self.rare, 1 - 2 * (self.rare.indices >> 10 & 1)
        folded = sparse.csr_array((rare.data * signs, rare.indices % FOLDED, rare.indptr), (len(self), FOLDED))
        return unit(np.hstack([self.dense, folded.toarray()], dtype=np.float32))

    def as_state(self) -> State:
        rare = {part: getattr(self.rare, part) for part in ("data", "indices", "indptr")}
        return {"dense": self.dense, "summary": self.summary, "signatures": self.signatures, **rare}

    @classmethod
    def from_state(cls, state: State) -> "Points":
        rare = sparse.csr_array((state["data"], state["indices"], state["indptr"]), (len(state["dense"]), RARE))
        rare.check_format()
        return cls(state["dense"], rare, state["summary"], state["signatures"])

    @cached_property
    def squares(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.dense, self.dense) + self.rare.power(2).sum(1)

    @cached_property
    def _by_column(self) -> sparse.csr_array:
        return self.rare.T.tocsr()

    def products(self, points: "Points") -> np.ndarray:
        """A row for each of `points`, and a column for each of these."""
        products, shared = points.dense @ self.dense.T, (points.rare @ self._by_column).tocoo()
        products[shared.coords] += shared.data
        return products

    def similarities(self, points: "Points", products: np.ndarray | None = None) -> np.ndarray:
        """Tanimoto's: what two points share, over what either has. It is 1 for equal points."""
        products = self.products(points) if products is None else products
        either = self.squares - products
        either += points.squares[:, None] + np.float32(1e-20)
        return np.divide(products, either, out=either)


def points_of_graphs(graphs: PackedGraphs, learned: State) -> Points:
    """The roots of the counts of subtrees up to depth 2, and waves of any continuous attributes."""
    counts = _counts(graphs, learned["attributes"])
    if "common" not in learned:
        learned["common"] = np.sort(subtrees.common_columns(counts, DENSE_PATTERNS))
    counts.data = _on_grid(np.sqrt(counts.data))
    dense, sizes = [counts[:, learned["common"]].toarray()], graphs.sizes.clip(1)[:, None]
    counts.data[np.isin(counts.indices, learned["common"], kind="table")] = 0
    counts.eliminate_zeros()
    for of, sharpness in WAVES if learned["attributes"]["scale"] else ():
        sums = attributes.wave_sums(graphs, of, sharpness, learned["attributes"])
        dense.append(_on_grid(sums * np.sqrt(32 / attributes.WAVES / sizes)))
    summary = z_scores(np.hstack([shapes.statistics(graphs), shapes.degree_shares(graphs)]), learned["summary"])
    return Points(np.hstack(dense), counts, summary, subtrees.signatures(graphs))


def points_of_embeddings(embeddings: np.ndarray, learned: State) -> Points:
    """Half whitened, so that the axes along which known graphs vary most do not hide the others."""
    if "axes" not in learned:
        learned["mean"] = embeddings.mean(0, dtype=float)
        covariance = np.atleast_2d(np.cov(embeddings.T))
        axes = axes_of(covariance, WIDEST, 0.7)
        learned["axes"] = axes * np.sqrt(100 / max(np.trace(axes.T @ covariance @ axes), 1e-30))
    dense = _on_grid(((embeddings - learned["mean"]) @ learned["axes"]).clip(-1e6, 1e6))
    summary = z_scores(dense[:, :SUMMARISED], learned["summary"])
    return Points(
        dense, sparse.csr_array((len(dense), RARE), dtype=np.float32), summary, subtrees.row_hashes(embeddings)
    )


def _counts(graphs: PackedGraphs, learned: State) -> sparse.csr_array:
    own = subtrees.mixed(attributes.node_hashes(graphs, learned) + graphs.degrees.astype(np.uint64))
    coarse = subtrees.row_hashes(graphs.kinds[:, :1])  # for a molecule, the element
    return subtrees.counts_of(
        graphs, np.concatenate([coarse, *subtrees.grown(graphs, own, 2)]), np.tile(graphs.owners, 4)
    )


def _on_grid(values: np.ndarray) -> np.ndarray:
    return (np.round(values * GRID) / GRID).astype(np.float32)
