"""Graphs or embeddings as points, for the default to compare. A point depends on its own graph alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from graphken.arrays import Hashes, Integers, Matrix, Vector
from graphken.core.packed import PackedGraphs
from graphken.features.embedding import axes_of, unit
from graphken.features.graphs import shapes, subtrees
from graphken.features.graphs.attributes import Attributes, FourierSums, Part
from graphken.features.scaling import ZScores
from graphken.persistence.codec import StateError

PATTERN_COLUMNS = 2**subtrees.COLUMN_BITS
GRID = 16  # steps per unit. On it sums of products are exact in float32, so a distance does not depend on its batch.

# For graphs.
DEPTH = 2  # of the subtrees that are counted
DEEPEST = 16  # A model file that asks for more is damaged.
DENSE_PATTERNS = 128  # The commonest patterns get dense columns, whose products are quicker.
FOURIER_PARTS: tuple[Part, ...] = ("nodes", "edges")
FOURIER_SHARPNESS = 2
FOURIER_WEIGHT = 32  # of continuous attributes, beside the counts of patterns

# For embeddings.
MOST_AXES = 256
WHITENING = 0.7  # so that the axes along which known graphs vary most do not hide the others
TOTAL_VARIANCE = 100  # of the known points, which makes the grid fine beside their spread
LARGEST_COORDINATE = 1e6  # Squares then stay within float32.
SUMMARY_AXES = 24

# For explanations.
FOLDED_COLUMNS = 128
SIGN_BIT = 10  # of a pattern's column number


@dataclass(frozen=True, eq=False)
class Points:
    """A point is a row of `dense` and a row of `rare` side by side. `summary` has a few standardised columns."""

    dense: Matrix
    rare: sparse.csr_array
    summary: Matrix
    signatures: Hashes  # equal for repeats

    def __post_init__(self) -> None:
        if not len(self.dense) == len(self.summary) == len(self.signatures):
            raise StateError("the parts of the points differ in length")
        if self.rare.shape != (len(self.dense), PATTERN_COLUMNS):
            raise StateError("the rare patterns do not fit the points")

    def __len__(self) -> int:
        return len(self.dense)

    def take(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.dense[rows], self.rare[rows], self.summary[rows], self.signatures[rows])

    def followed_by(self, more: "Points") -> "Points":
        return Points(
            dense=np.vstack([self.dense, more.dense]),
            rare=sparse.vstack([self.rare, more.rare]),
            summary=np.vstack([self.summary, more.summary]),
            signatures=np.append(self.signatures, more.signatures),
        )

    def embedding(self) -> np.ndarray:
        """Unit rows of a fixed width. The rare patterns are folded into a few columns, with signs that cancel."""
        rare = self.rare
        signs = 1 - 2 * ((rare.indices >> SIGN_BIT) & 1)
        columns = rare.indices % FOLDED_COLUMNS
        folded = sparse.csr_array((rare.data * signs, columns, rare.indptr), (len(self), FOLDED_COLUMNS))
        return unit(np.hstack([self.dense, folded.toarray()], dtype=np.float32))

    @cached_property
    def squared_lengths(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.dense, self.dense) + self.rare.power(2).sum(axis=1)

    @cached_property
    def _rare_by_column(self) -> sparse.csr_array:
        return self.rare.T.tocsr()

    def products(self, others: "Points") -> np.ndarray:
        """Dot products, with a row for each of `others` and a column for each of these."""
        products = others.dense @ self.dense.T
        shared = (others.rare @ self._rare_by_column).tocoo()
        products[shared.coords] += shared.data
        return products

    def similarities(self, others: "Points", products: np.ndarray | None = None) -> np.ndarray:
        """Tanimoto's: what two points share, over what either has. It is 1 for equal points."""
        if products is None:
            products = self.products(others)
        either = self.squared_lengths - products
        either += others.squared_lengths[:, None] + np.float32(1e-20)
        return np.divide(products, either, out=either)


@dataclass(frozen=True, eq=False)
class GraphSpace:
    """A graph's point holds the roots of its subtree counts, and Fourier features of any continuous attributes."""

    attributes: Attributes
    depth: int
    common_patterns: Integers  # sorted
    fourier_sums: list[FourierSums]
    fourier_weight: float
    grid: int
    shape_scaling: ZScores

    def __post_init__(self) -> None:
        if ((self.common_patterns < 0) | (self.common_patterns >= PATTERN_COLUMNS)).any():
            raise StateError("a common pattern has no column")
        if not 0 <= self.depth <= DEEPEST or self.grid < 1 or self.fourier_weight < 0:
            raise StateError("a constant of the graphs' points is out of range")

    @property
    def dense_width(self) -> int:
        return len(self.common_patterns) + sum(sums.fourier.count for sums in self.fourier_sums)

    @classmethod
    def fit_transform(cls, graphs: PackedGraphs, rows: np.ndarray) -> tuple[Self, Points]:
        """The space and the points of `rows`. Only the attributes are learned from all the graphs."""
        attributes = Attributes.fit(graphs)
        sample = graphs.take(rows)
        counts = _subtree_counts(sample, attributes, DEPTH)
        shape = _shape_statistics(sample)
        fourier_sums = []
        if attributes.width:
            fourier_sums = [FourierSums.draw(attributes, part, FOURIER_SHARPNESS) for part in FOURIER_PARTS]
        space = cls(
            attributes=attributes,
            depth=DEPTH,
            common_patterns=np.sort(subtrees.common_columns(counts, DENSE_PATTERNS)),
            fourier_sums=fourier_sums,
            fourier_weight=FOURIER_WEIGHT,
            grid=GRID,
            shape_scaling=ZScores.fit(shape),
        )
        return space, space._points(sample, counts, shape)

    def transform(self, graphs: PackedGraphs) -> Points:
        return self._points(graphs, _subtree_counts(graphs, self.attributes, self.depth), _shape_statistics(graphs))

    def _points(self, graphs: PackedGraphs, counts: sparse.csr_array, shape: np.ndarray) -> Points:
        """It uses up `counts`."""
        counts.data = _on_grid(np.sqrt(counts.data), self.grid)
        dense = [counts[:, self.common_patterns].toarray()]
        counts.data[np.isin(counts.indices, self.common_patterns, kind="table")] = 0
        counts.eliminate_zeros()

        continuous = self.attributes.continuous(graphs)
        sizes = graphs.sizes.clip(min=1)[:, None]
        for sums in self.fourier_sums:
            scale = np.sqrt(self.fourier_weight / sums.fourier.count / sizes)
            dense.append(_on_grid(sums.transform(graphs, continuous) * scale, self.grid))
        return Points(np.hstack(dense), counts, self.shape_scaling.transform(shape), subtrees.signatures(graphs))


@dataclass(frozen=True, eq=False)
class EmbeddingSpace:
    """An embedding's point holds its principal components, partly whitened. The leading ones are its summary."""

    mean: Vector
    axes: Matrix
    grid: int
    shape_scaling: ZScores

    def __post_init__(self) -> None:
        if len(self.mean) != len(self.axes) or len(self.shape_scaling.mean) > self.axes.shape[1]:
            raise StateError("the axes do not fit the embeddings")
        if self.grid < 1:
            raise StateError("the grid has no steps")

    @property
    def dense_width(self) -> int:
        return self.axes.shape[1]

    @classmethod
    def fit_transform(cls, embeddings: np.ndarray, rows: np.ndarray) -> tuple[Self, Points]:
        """The space and the points of `rows`."""
        sample = embeddings[rows]
        mean = sample.mean(axis=0, dtype=float)
        covariance = np.atleast_2d(np.cov(sample.T))
        axes = axes_of(covariance, MOST_AXES, WHITENING)
        axes = axes * np.sqrt(TOTAL_VARIANCE / max(np.trace(axes.T @ covariance @ axes), 1e-30))
        components = _components(sample, mean, axes, GRID)
        space = cls(mean, axes, GRID, ZScores.fit(components[:, :SUMMARY_AXES]))
        return space, space._points(sample, components)

    def transform(self, embeddings: np.ndarray) -> Points:
        return self._points(embeddings, _components(embeddings, self.mean, self.axes, self.grid))

    def _points(self, embeddings: np.ndarray, components: np.ndarray) -> Points:
        leading = components[:, : len(self.shape_scaling.mean)]
        no_patterns = sparse.csr_array((len(components), PATTERN_COLUMNS), dtype=np.float32)
        return Points(components, no_patterns, self.shape_scaling.transform(leading), subtrees.row_hashes(embeddings))


def _subtree_counts(graphs: PackedGraphs, attributes: Attributes, depth: int) -> sparse.csr_array:
    first_kind = subtrees.row_hashes(graphs.kinds[:, :1])  # for a molecule, the element
    nodes = subtrees.mixed(attributes.node_hashes(graphs) + graphs.degrees.astype(np.uint64))
    levels = [first_kind, *subtrees.grown(graphs, nodes, depth)]
    return subtrees.counts_of(graphs, np.concatenate(levels), np.tile(graphs.owners, len(levels)))


def _shape_statistics(graphs: PackedGraphs) -> np.ndarray:
    return np.hstack([shapes.statistics(graphs), shapes.degree_shares(graphs)])


def _components(embeddings: np.ndarray, mean: np.ndarray, axes: np.ndarray, grid: int) -> np.ndarray:
    return _on_grid(((embeddings - mean) @ axes).clip(-LARGEST_COORDINATE, LARGEST_COORDINATE), grid)


def _on_grid(values: np.ndarray, grid: int) -> np.ndarray:
    return (np.round(values * grid) / grid).astype(np.float32)
