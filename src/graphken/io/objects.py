"""PyG and NetworkX graphs as the tables that `read_graph` takes, so that all graphs go one way."""

import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphken.errors import InputError

IGNORED_TARGET = -100  # in PyTorch's losses


class Tables(NamedTuple):
    nodes: pd.DataFrame
    edges: pd.DataFrame
    features: Any = None
    labels: Any = None
    weight: str | None = None
    directed: bool = False


def is_pyg(graph: Any) -> bool:
    """Asked of the type, since a dataset answers for the attributes of its graphs."""
    return hasattr(type(graph), "edge_index") and hasattr(type(graph), "num_nodes")


def is_networkx(graph: Any) -> bool:
    return hasattr(type(graph), "adj") and hasattr(type(graph), "is_directed")


def array_of(value: Any) -> np.ndarray:
    if not hasattr(value, "detach"):
        return np.asarray(value)
    is_half = value.is_floating_point() and value.element_size() < 4  # NumPy has no bfloat16.
    return (value.float() if is_half else value).to_dense().numpy(force=True)


def with_edge_index(data: Any) -> Any:
    """The same graph, if PyG's `ToSparseTensor` has replaced its edges with `adj_t`."""
    if "edge_index" in data or "adj_t" not in data:
        return data
    from torch_geometric.utils import to_edge_index

    (ends, values), data = to_edge_index(data.adj_t), copy.copy(data)
    data.edge_index = ends.flip(0)
    if values.dim() > 1 or (values != 1).any():
        data["edge_attr" if values.dim() > 1 else "edge_weight"] = values
    return data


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
    edges, count = pd.DataFrame({"source": [], "target": []}, dtype=int), getattr(data, "num_nodes", None) or 0
    if "edge_index" in data:
        edges = pd.DataFrame(dict(zip(("source", "target"), array_of(data.edge_index), strict=True)))
    if "edge_weight" in data:
        edges["weight"] = array_of(data.edge_weight)
    if "edge_attr" in data and len(edges):
        for place, values in enumerate(array_of(data.edge_attr).reshape(len(edges), -1).T):
            edges[f"edge_attr {place}"] = values
    labels = _labels(data, count) if "y" in data and count else None
    nodes = pd.DataFrame({"id": np.arange(count)})
    return Tables(nodes, edges, getattr(data, "x", None), labels, "weight" if "weight" in edges else None)


def _labels(data: Any, count: int) -> np.ndarray | None:
    """Labels outside train_mask are test labels, and must not reach the fit. Of several splits, the first counts."""
    y = array_of(data.y)
    if y.ndim == 2 and len(y) == count < y.size and np.isin(y, (0, 1)).all() and (y.sum(1) <= 1).all():
        y = np.where(y.any(1), y.argmax(1), -1)
    if y.size != count:
        return None
    y, mask = y.ravel(), array_of(data.train_mask) if "train_mask" in data else np.ones(count, bool)
    mask = mask[:, 0] if mask.ndim == 2 and len(mask) == count else np.atleast_2d(mask)[0]
    if len(mask) != count or mask.max() > 1:
        if mask.dtype.kind not in "iu" or not np.isin(mask, np.arange(count)).all():
            raise InputError(f"train_mask needs an entry for each of {count:,} nodes, or else their indices.")
        mask = np.isin(np.arange(count), mask)
    y = np.where(mask.astype(bool) & pd.notna(y) & (y != IGNORED_TARGET), y, np.int64(-1))
    if y.dtype.kind not in "if" or (y % 1).any():
        raise InputError("y must hold the numbers of classes. Pass other labels with labels=.")
    return y.astype(np.int64)


def _from_networkx(graph: Any) -> Tables:
    nodes = pd.DataFrame([values for _, values in graph.nodes(data=True)], index=range(len(graph)))
    nodes = nodes.rename(columns={"id": "id attribute"}).assign(id=pd.Series(list(graph), dtype=object))
    features = None
    if "x" in nodes and any(np.ndim(vector) == 1 for vector in nodes["x"]):
        shapes = nodes["x"].map(lambda vector: tuple(np.shape(vector)))
        if len(odd := nodes["id"][shapes.map(max(shapes).__ne__)]):
            raise InputError(f"The node {odd.iloc[0]!r} needs a vector x of {max(shapes)[0]} numbers, like the others.")
        features = np.stack(nodes.pop("x").to_list())
    listed = list(graph.edges(data=True))
    edges = pd.DataFrame([values for *_, values in listed], index=range(len(listed)))
    for place, end in enumerate(("source", "target")):
        edges[end] = pd.Series([edge[place] for edge in listed], dtype=object)
    if "weight" in edges:
        edges["weight"] = edges["weight"].fillna(1)
    return Tables(nodes, edges, features, None, "weight" if "weight" in edges else None, graph.is_directed())
