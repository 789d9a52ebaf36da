"""PyG and NetworkX graphs as the tables that `read_graph` takes, so that all graphs go one way."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphken.errors import InputError
from graphken.io.objects import IGNORED_TARGET, array_of, is_networkx, is_pyg, with_edge_index
from graphken.io.options import ReadOptions


class Tables(NamedTuple):
    """A graph's two tables, and what else the object or file that held it says."""

    nodes: pd.DataFrame
    edges: pd.DataFrame
    features: Any = None
    labels: Any = None
    weight: str | None = None
    directed: bool = False

    def fill_in(self, options: ReadOptions) -> ReadOptions:
        """What the user asked for comes before what the graph says."""
        return replace(
            options,
            features=self.features if options.features is None else options.features,
            labels=self.labels if options.labels is None else options.labels,
            weight=self.weight if options.weight is None else options.weight,
            directed=self.directed if options.directed is None else options.directed,
        )


def tables_of(graph: Any) -> Tables:
    if is_pyg(graph):
        return from_pyg(graph)
    if is_networkx(graph):
        return _from_networkx(graph)
    raise InputError(
        f"Expected node and edge tables, a PyG Data or a NetworkX graph, not one {type(graph).__name__} alone."
    )


def from_pyg(data: Any) -> Tables:
    """A `Data`, or one type of node or of edge of a `HeteroData`."""
    data = with_edge_index(data)
    count = getattr(data, "num_nodes", None) or 0
    edges = _pyg_edges(data)
    return Tables(
        nodes=pd.DataFrame({"id": np.arange(count)}),
        edges=edges,
        features=getattr(data, "x", None),
        labels=_pyg_labels(data, count) if "y" in data and count else None,
        weight="weight" if "weight" in edges else None,
    )


def _pyg_edges(data: Any) -> pd.DataFrame:
    edges = pd.DataFrame({"source": [], "target": []}, dtype=int)
    if "edge_index" in data:
        sources, targets = array_of(data.edge_index)
        edges = pd.DataFrame({"source": sources, "target": targets})
    if "edge_weight" in data:
        edges["weight"] = array_of(data.edge_weight)
    if "edge_attr" in data and len(edges):
        for place, values in enumerate(array_of(data.edge_attr).reshape(len(edges), -1).T):
            edges[f"edge_attr {place}"] = values
    return edges


def _pyg_labels(data: Any, count: int) -> np.ndarray | None:
    """Labels outside train_mask are test labels, and must not reach the fit."""
    y = array_of(data.y)
    if _is_one_hot(y, count):
        y = np.where(y.any(axis=1), y.argmax(axis=1), -1)
    if y.size != count:
        return None
    y = y.ravel()
    is_labelled = _training_mask(data, count) & pd.notna(y) & (y != IGNORED_TARGET)
    y = np.where(is_labelled, y, np.int64(-1))
    if y.dtype.kind not in "if" or (y % 1).any():
        raise InputError("y must hold the numbers of classes. Pass other labels with labels=.")
    return y.astype(np.int64)


def _is_one_hot(y: np.ndarray, count: int) -> bool:
    if y.ndim != 2 or len(y) != count or y.shape[1] < 2:
        return False
    return bool(np.isin(y, (0, 1)).all() and (y.sum(axis=1) <= 1).all())


def _training_mask(data: Any, count: int) -> np.ndarray:
    """Of several splits, the first counts."""
    if "train_mask" not in data:
        return np.ones(count, bool)
    splits = array_of(data.train_mask)
    a_column_each = splits.ndim == 2 and len(splits) == count
    split = splits[:, 0] if a_column_each else np.atleast_2d(splits)[0]
    if len(split) != count or split.max() > 1:  # It lists indices.
        if split.dtype.kind not in "iu" or not np.isin(split, np.arange(count)).all():
            raise InputError(f"train_mask needs an entry for each of {count:,} nodes, or else their indices.")
        return np.isin(np.arange(count), split)
    return split.astype(bool)


def _from_networkx(graph: Any) -> Tables:
    nodes = pd.DataFrame([attributes for _, attributes in graph.nodes(data=True)], index=range(len(graph)))
    nodes = nodes.rename(columns={"id": "id attribute"}).assign(id=pd.Series(list(graph), dtype=object))
    features = None
    if "x" in nodes and any(np.ndim(vector) == 1 for vector in nodes["x"]):
        features = _stacked_vectors(nodes.pop("x"), nodes["id"])

    links = list(graph.edges(data=True))
    edges = pd.DataFrame([attributes for _, _, attributes in links], index=range(len(links)))
    edges["source"] = pd.Series([source for source, _, _ in links], dtype=object)
    edges["target"] = pd.Series([target for _, target, _ in links], dtype=object)
    weight = None
    if "weight" in edges:
        weight = "weight"
        edges[weight] = edges[weight].fillna(1)
    return Tables(nodes, edges, features, weight=weight, directed=graph.is_directed())


def _stacked_vectors(vectors: pd.Series, ids: pd.Series) -> np.ndarray:
    shapes = [tuple(np.shape(vector)) for vector in vectors]
    longest = max(shapes)
    for node, shape in zip(ids, shapes, strict=True):
        if shape != longest:
            raise InputError(f"The node {node!r} needs a vector x of {longest[0]} numbers, like the others.")
    return np.stack(vectors.to_list())
