"""PyG and NetworkX graphs as the tables that `read_graph` takes, so that all graphs go one way."""

import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphken.errors import InputError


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
        edges = pd.DataFrame(dict(zip(("source", "target"), data.edge_index.cpu().numpy(), strict=True)))
    if "edge_weight" in data:
        edges["weight"] = data.edge_weight.detach().cpu().numpy()
    if "edge_attr" in data and len(edges):
        for place, values in enumerate(data.edge_attr.detach().cpu().numpy().reshape(len(edges), -1).T):
            edges[f"edge_attr {place}"] = values
    labels = None
    # Labels outside train_mask are test labels, and must not reach the fit.
    if "y" in data and count and data.y.numel() == count:
        mask = data.train_mask.cpu().numpy() if "train_mask" in data else np.ones(count, bool)
        labels = np.where(mask.reshape(count, -1)[:, 0], data.y.cpu().numpy().ravel(), -1)
    nodes = pd.DataFrame({"id": np.arange(count)})
    return Tables(nodes, edges, getattr(data, "x", None), labels, "weight" if "weight" in edges else None)


def _from_networkx(graph: Any) -> Tables:
    nodes = pd.DataFrame([values for _, values in graph.nodes(data=True)], index=range(len(graph)))
    nodes = nodes.rename(columns={"id": "id attribute"}).assign(id=pd.Series(list(graph), dtype=object))
    features = None
    if "x" in nodes and all(np.ndim(vector) == 1 for vector in nodes["x"]):
        features = np.stack(nodes.pop("x").to_list())
    listed = list(graph.edges(data=True))
    edges = pd.DataFrame([values for *_, values in listed], index=range(len(listed)))
    for place, end in enumerate(("source", "target")):
        edges[end] = pd.Series([edge[place] for edge in listed], dtype=object)
    if "weight" in edges:
        edges["weight"] = edges["weight"].fillna(1)
    return Tables(nodes, edges, features, None, "weight" if "weight" in edges else None, graph.is_directed())
