"""The blocks of features that a node table gives. Each kind of block has a class that learns to make it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.core.cells import days
from graphken.core.column_kinds import FEW_LEVELS
from graphken.core.graph import NodeSet
from graphken.errors import InputError
from graphken.features.nodes.kinds import Kinds, holds_counts
from graphken.features.nodes.words import Vocabulary
from graphken.features.scaling import RobustScaler, TfIdf
from graphken.runtime import sweeps, workspace

RowsOf = Callable[[sweeps.Rows], np.ndarray]


@dataclass(frozen=True, eq=False)
class Tuning:
    """What is kept of a sentence encoder, which is itself loaded by name."""

    fingerprint: int  # of its weights before tuning
    tensors: dict[str, np.ndarray]  # those that tuning changed


class TextEncoder(Protocol):
    def fit(self, column: pd.Series, edges: sparse.csr_array) -> Tuning:
        """`edges` joins the column's rows."""

    def transform(self, column: pd.Series, tuning: Tuning) -> np.ndarray: ...


class Source(NamedTuple):
    """What blocks are made from."""

    nodes: NodeSet
    text_encoder: TextEncoder | None


@dataclass(frozen=True, eq=False)
class CountMatrix:
    tf_idf: TfIdf

    def transform(self, source: Source) -> sparse.csr_array:
        return self.tf_idf.transform(source.nodes.matrix)


@dataclass(frozen=True, eq=False)
class ValueMatrix:
    scaler: RobustScaler

    @classmethod
    def fit(cls, nodes: NodeSet) -> Self:
        return cls(RobustScaler.fit(_dense_rows(nodes.matrix, sweeps.sample_of(*nodes.matrix.shape))))

    def transform(self, source: Source) -> np.ndarray:
        matrix = source.nodes.matrix
        return sweeps.mapped(lambda rows: self.scaler.transform(_dense_rows(matrix, rows)), *matrix.shape)


@dataclass(frozen=True, eq=False)
class CountColumns:
    """Many columns of mostly zeros, read as a bag of words."""

    columns: list[str]
    tf_idf: TfIdf

    @classmethod
    def fit_transform(cls, nodes: NodeSet, columns: list[str]) -> tuple[Self, sparse.csr_array]:
        counts = _counts_in(nodes, columns)
        tf_idf = TfIdf.fit(counts)
        return cls(columns, tf_idf), tf_idf.transform(counts)

    def transform(self, source: Source) -> sparse.csr_array:
        return self.tf_idf.transform(_counts_in(source.nodes, self.columns))


@dataclass(frozen=True, eq=False)
class BagOfWords:
    column: str
    vocabulary: Vocabulary
    tf_idf: TfIdf

    @classmethod
    def fit_transform(cls, nodes: NodeSet, column: str) -> tuple[Self, sparse.csr_array]:
        vocabulary, counts = Vocabulary.fit_transform(nodes.columns[column], split=True)
        tf_idf = TfIdf.fit(counts)
        return cls(column, vocabulary, tf_idf), tf_idf.transform(counts)

    def transform(self, source: Source) -> sparse.csr_array:
        return self.tf_idf.transform(self.vocabulary.transform(source.nodes.columns[self.column]))


@dataclass(frozen=True, eq=False)
class Sentences:
    column: str
    tuning: Tuning

    def transform(self, source: Source) -> np.ndarray:
        if source.text_encoder is None:
            raise InputError(f"The model was fitted with a --text-encoder for {self.column!r}, and needs it again.")
        return source.text_encoder.transform(source.nodes.columns[self.column], self.tuning)


@dataclass(frozen=True, eq=False)
class Categories:
    """Columns with many levels, one-hot and weighted as words are."""

    levels: dict[str, Vocabulary]  # by column
    tf_idf: TfIdf

    def transform(self, source: Source) -> sparse.csr_array:
        return self.tf_idf.transform(sparse.hstack(_one_hot(source.nodes, self.levels)))


@dataclass(frozen=True, eq=False)
class Measures:
    """Numbers, dates, and columns with few levels one-hot, on a common scale."""

    numbers: list[str]
    dates: list[str]
    levels: dict[str, Vocabulary]  # by column
    scaler: RobustScaler

    @classmethod
    def fit(cls, nodes: NodeSet, numbers: list[str], dates: list[str], levels: dict[str, Vocabulary]) -> Self:
        rows_of, width = _measured(nodes, numbers, dates, levels)
        return cls(numbers, dates, levels, RobustScaler.fit(rows_of(sweeps.sample_of(len(nodes), width))))

    def transform(self, source: Source) -> np.ndarray:
        rows_of, width = _measured(source.nodes, self.numbers, self.dates, self.levels)
        return sweeps.mapped(lambda rows: self.scaler.transform(rows_of(rows)), len(source.nodes), width)


BlockMaker = CountMatrix | ValueMatrix | CountColumns | BagOfWords | Sentences | Categories | Measures


class FittedBlock(NamedTuple):
    name: str
    maker: BlockMaker
    values: Any


def fit_blocks(source: Source, kinds: Kinds, edges: sparse.csr_array) -> Iterator[FittedBlock]:
    """Every block that these columns and the nodes' matrix give. `edges` joins the nodes, to tune a text encoder."""
    nodes = source.nodes

    def columns_of(wanted: str) -> list[str]:
        return [name for name, kind in kinds.items() if kind == wanted]

    def made_by(name: str, maker: BlockMaker) -> FittedBlock:
        return FittedBlock(name, maker, maker.transform(source))

    if nodes.matrix is not None:
        is_counts = holds_counts(nodes.matrix)
        yield made_by("matrix", CountMatrix(TfIdf.fit(nodes.matrix)) if is_counts else ValueMatrix.fit(nodes))
    if counted := columns_of("count"):
        yield FittedBlock("counts", *CountColumns.fit_transform(nodes, counted))
    for name in columns_of("text"):
        if source.text_encoder is None:
            yield FittedBlock(f"text {name}", *BagOfWords.fit_transform(nodes, name))
        else:
            yield made_by(f"text {name}", Sentences(name, source.text_encoder.fit(nodes.columns[name], edges)))

    few_levels = {}
    many_levels = {}
    one_hot = []
    for name in columns_of("category"):
        levels, counts = Vocabulary.fit_transform(nodes.columns[name], split=False)
        if len(levels) > FEW_LEVELS:
            many_levels[name] = levels
            one_hot.append(counts)
        elif len(levels):
            few_levels[name] = levels
    if many_levels:
        counts = sparse.hstack(one_hot)
        tf_idf = TfIdf.fit(counts)
        yield FittedBlock("categories", Categories(many_levels, tf_idf), tf_idf.transform(counts))
    if columns_of("number") or columns_of("date") or few_levels:
        yield made_by("columns", Measures.fit(nodes, columns_of("number"), columns_of("date"), few_levels))


def _dense_rows(matrix: Any, rows: sweeps.Rows) -> np.ndarray:
    values = workspace.read(matrix, rows)
    return (values.toarray() if sparse.issparse(values) else values).astype(np.float32, copy=False)


def _counts_in(nodes: NodeSet, columns: list[str]) -> sparse.csr_array:
    return sparse.csr_array(nodes.columns[columns].fillna(0).to_numpy(np.float32))


def _one_hot(nodes: NodeSet, levels: dict[str, Vocabulary]) -> list[sparse.csr_array]:
    return [vocabulary.transform(nodes.columns[name]) for name, vocabulary in levels.items()]


def _measured(
    nodes: NodeSet, numbers: list[str], dates: list[str], levels: dict[str, Vocabulary]
) -> tuple[RowsOf, int]:
    """A reader of the unscaled rows, and their width. The columns may lie on disk."""
    columns = [nodes.columns[name].to_numpy() for name in numbers]
    columns += [days(nodes.columns[name]) for name in dates]
    one_hot = _one_hot(nodes, levels)

    def rows_of(rows: sweeps.Rows) -> np.ndarray:
        transposed = [workspace.read(column, rows)[None] for column in columns]
        transposed += [matrix[rows].toarray().T for matrix in one_hot]
        return np.ascontiguousarray(np.vstack(transposed).T)

    return rows_of, len(columns) + sum(matrix.shape[1] for matrix in one_hot)
