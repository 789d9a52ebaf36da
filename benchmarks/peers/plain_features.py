"""The features that a practitioner would build for a node table in an hour. They use no labels, and no graphken."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder, StandardScaler, normalize

from benchmarks.data import datasets, node_tasks, tables

TEXT_COLUMNS = {"description", "name"}
# The length of each block of a sparse row, beside a text's length of 1.
CATEGORY_WEIGHT = 0.5
NEIGHBOUR_WEIGHT = 0.7
LINK_WEIGHT = 0.7
# A benchmark's matrix with more columns than this is a bag of words.
MOST_NUMERIC_COLUMNS = 100
# A column that is more skewed than this is put on a log scale.
MOST_SKEW = 2
TREE_COMPONENTS = 48
DISTANCE_COMPONENTS = 128
SVD_ITERATIONS = 2


@dataclass(eq=False)
class PlainFeatures:
    adjacency: sparse.csr_array  # symmetric
    words: sparse.csr_array | None  # TF-IDF of the text, and one-hot categories
    numbers: np.ndarray  # the numeric columns, and aggregates of payments

    @cached_property
    def neighbour_mean(self) -> sparse.csr_array:
        return normalize(self.adjacency, norm="l1")

    @cached_property
    def unreduced(self) -> sparse.csr_array:
        """A node's words, its neighbours' words, and its links as if they were words. Rows have length 1."""
        with_self = self.adjacency + sparse.eye_array(self.adjacency.shape[0])
        blocks = [LINK_WEIGHT * TfidfTransformer().fit_transform(with_self)]
        if self.words is not None:
            blocks += [self.words, NEIGHBOUR_WEIGHT * normalize(self.neighbour_mean @ self.words)]
        rows = normalize(sparse.hstack(blocks, format="csr"))
        # liblinear takes 32-bit indices only.
        return sparse.csr_array((rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)), rows.shape)

    @cached_property
    def reduced(self) -> np.ndarray:
        return normalize(_components(self.unreduced, DISTANCE_COMPONENTS))

    @cached_property
    def scaled_numbers(self) -> np.ndarray:
        """The numbers, their neighbour means and the degree, scaled so that a typical row has length 1."""
        own_columns = _standardised(self.numbers)
        columns = np.hstack([own_columns, self.neighbour_mean @ own_columns, _standardised(self._degrees)])
        return (columns / np.sqrt(columns.shape[1])).astype(np.float32)

    @cached_property
    def for_trees(self) -> np.ndarray:
        """The numbers and reduced words, their neighbour means, the numbers' two-hop means, and degrees."""
        own_columns = self.numbers
        if self.words is not None:
            own_columns = np.hstack([own_columns, _components(self.words, TREE_COMPONENTS)])
        mean = self.neighbour_mean
        blocks = [own_columns, mean @ own_columns, mean @ (mean @ self.numbers), self._degrees, mean @ self._degrees]
        return np.hstack(blocks, dtype=np.float32)

    @property
    def _degrees(self) -> np.ndarray:
        return np.diff(self.adjacency.indptr)[:, None].astype(float)


@lru_cache(maxsize=1)
def features_of(name: str) -> PlainFeatures:
    if name in node_tasks.FROM_TABLES:
        return _of_tables(name)
    dataset = datasets.load(name)
    matrix = sparse.csr_array(dataset.features)
    if matrix.shape[1] <= MOST_NUMERIC_COLUMNS:
        return PlainFeatures(dataset.adjacency, None, matrix.toarray())
    return PlainFeatures(dataset.adjacency, TfidfTransformer().fit_transform(matrix), np.empty((matrix.shape[0], 0)))


def _of_tables(name: str) -> PlainFeatures:
    folder = tables.folder_of(name)
    nodes = pd.read_csv(folder / "nodes.csv.gz", converters={"id": str}, index_col="id").drop(columns="label")
    edges = pd.read_csv(folder / "edges.csv.gz", converters={"source": str, "target": str})
    for end in ("source", "target"):
        edges[end] = nodes.index.astype(str).get_indexer(edges[end])
    adjacency = datasets.symmetric(edges["source"].to_numpy(), edges["target"].to_numpy(), len(nodes))

    numeric = nodes.select_dtypes("number")
    numbers = numeric.fillna(numeric.median()).to_numpy(float)
    if "amount" in edges:
        numbers = np.hstack([numbers, payment_aggregates(edges, len(nodes))])
    return PlainFeatures(adjacency, _words(nodes.drop(columns=numeric.columns).fillna("")), numbers)


def payment_aggregates(payments: pd.DataFrame, node_count: int) -> np.ndarray:
    """For money out and then money in: the counts, amounts and days of each node's payments, or 0 without any."""
    dates = pd.to_datetime(payments["date"])
    payments = payments.assign(day=(dates - dates.min()).dt.days + 1)
    summaries = {"amount": ["count", "sum", "mean", "min", "max", "std"], "day": ["min", "max", "std", "nunique"]}
    sides = [
        payments.groupby(end).agg({other_end: ["nunique"], **summaries}).reindex(range(node_count))
        for end, other_end in (("source", "target"), ("target", "source"))
    ]
    return np.nan_to_num(np.hstack(sides))


def _words(columns: pd.DataFrame) -> sparse.csr_array | None:
    blocks = []
    for name, column in columns.items():
        if name in TEXT_COLUMNS:
            blocks.append(TfidfVectorizer(min_df=2, sublinear_tf=True).fit_transform(column))
        else:
            blocks.append(CATEGORY_WEIGHT * OneHotEncoder().fit_transform(column.to_frame()))
    return sparse.csr_array(sparse.hstack(blocks)) if blocks else None


def _components(matrix: sparse.csr_array, count: int) -> np.ndarray:
    svd = TruncatedSVD(min(count, matrix.shape[1] - 1), n_iter=SVD_ITERATIONS, random_state=0)
    return svd.fit_transform(matrix.astype(np.float32))


def _standardised(columns: np.ndarray) -> np.ndarray:
    if not columns.size:
        return columns
    is_skewed = stats.skew(columns) > MOST_SKEW
    return StandardScaler().fit_transform(np.where(is_skewed, np.arcsinh(columns), columns))
