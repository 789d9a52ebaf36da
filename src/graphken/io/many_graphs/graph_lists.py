"""Many graphs from a list or dataset of PyG or NetworkX graphs."""

from collections.abc import Collection as Names
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphken.core.packed import bounds
from graphken.errors import InputError
from graphken.io.many_graphs.collection import Collection, collected, numbered
from graphken.io.objects import IGNORED_TARGET, array_of, is_networkx, is_pyg, with_edge_index
from graphken.io.tables.table import Table, read_table

MOST_CATEGORIES = 16  # A wider matrix of whole numbers holds counts.
NODE_FEATURES, EDGE_FEATURES = ("x", "pos"), ("edge_attr", "edge_weight")


def items_of(data: Any) -> list[Any]:
    """The graphs of a list, a dataset, a PyG loader or a PyG batch. One graph alone is a list of one."""
    if hasattr(data, "dataset") and hasattr(data, "batch_sampler"):
        data = _of_loader(data)
    if hasattr(type(data), "to_data_list"):
        return data.to_data_list()
    if is_pyg(data) or is_networkx(data):
        return [data]
    try:
        items = list(data)
    except TypeError as error:
        raise InputError(f"Expected a path, a table or a list of graphs, not {type(data).__name__}.") from error
    if not items:
        raise InputError("The list holds no graphs.")
    return items


def _of_loader(loader: Any) -> Any:
    """The graphs that its sampler picks, in the dataset's order. One that shuffles or weighs them picks any."""
    from torch.utils import data

    batches = loader.batch_sampler
    sampler = loader.sampler if batches is None else getattr(batches, "sampler", batches)
    whole = data.SequentialSampler, data.RandomSampler, data.WeightedRandomSampler
    if isinstance(loader.dataset, data.IterableDataset) or isinstance(sampler, whole):
        return loader.dataset
    return [loader.dataset[row] for row in np.unique(np.hstack(list(iter(sampler)))).tolist()]


def from_pyg(graphs: list[Any], ignore: Names[str]) -> Collection:
    graphs = list(map(with_edge_index, graphs))
    sizes = np.array([graph.num_nodes or 0 for graph in graphs])
    pairs = [np.zeros((2, 0), int) if graph.edge_index is None else array_of(graph.edge_index) for graph in graphs]
    for place, (own, size) in enumerate(zip(pairs, sizes, strict=True)):
        if own.ndim != 2 or len(own) != 2 or (own.size and (own.min() < 0 or own.max() >= size)):
            raise InputError(f"The graph at index {place} needs an edge_index of two rows, with values below {size}.")
    counts = np.array([own.shape[1] for own in pairs])
    ends = np.hstack(pairs).astype(np.int64) + np.repeat(bounds(sizes)[:-1], counts)
    # z holds atomic numbers in PyG's molecules, and anything at all elsewhere.
    has_z = all(np.shape(getattr(graph, "z", 0)) == (size,) for graph, size in zip(graphs, sizes, strict=True))
    nodes, edges = _stacked(graphs, NODE_FEATURES + ("z",) * has_z, sizes), _stacked(graphs, EDGE_FEATURES, counts)
    targets = [None if graph.y is None else array_of(graph.y).ravel() for graph in graphs]
    labels = [target[0].item() if target is not None and target.size == 1 else None for target in targets]
    table = _listing([{} if label is None else {"label": label} for label in labels])
    read = collected(table, np.repeat(np.arange(len(graphs)), sizes), ends, nodes, edges, ignore)
    return replace(read, blanks=("",) if set(labels) == {-1, 1} else (-1, IGNORED_TARGET))


def from_networkx(graphs: list[Any], ignore: Names[str]) -> Collection:
    nodes: list[dict[str, Any]] = []
    edges, pairs = [], []
    for graph in graphs:
        places = {node: place for place, node in enumerate(graph, len(nodes))}
        nodes += [values for _, values in graph.nodes(data=True)]
        for source, target, values in graph.edges(data=True):
            pairs.append((places[source], places[target]))
            edges.append(values)
    owners = np.repeat(np.arange(len(graphs)), [len(graph) for graph in graphs])
    ends = np.array(pairs, np.int64).reshape(-1, 2).T
    return collected(_listing([graph.graph for graph in graphs]), owners, ends, _flat(nodes), _flat(edges), ignore)


def _listing(rows: list[dict[str, Any]]) -> Table:
    """Items of a list are known by their index."""
    frame = read_table(pd.DataFrame(rows, index=range(len(rows))), "graph").frame.reset_index(drop=True)
    return Table(frame if "id" in frame else frame.assign(id=frame.index), "the list of graphs")


def _stacked(graphs: list[Any], names: tuple[str, ...], counts: np.ndarray) -> pd.DataFrame:
    columns: dict[str, np.ndarray] = {}
    for name in names:
        parts = {int(place): getattr(graphs[place], name, None) for place in np.flatnonzero(counts)}
        if all(part is None for part in parts.values()):
            continue
        arrays: list[np.ndarray] = []
        for place, part in parts.items():
            if part is not None and len(part) == counts[place]:
                arrays.append(array_of(part).reshape(len(part), -1))
                if arrays[-1].shape[1] == arrays[0].shape[1]:
                    continue
            raise InputError(
                f"The graph at index {place} needs {name} with {counts[place]} rows, as wide as the others'."
            )
        values = np.vstack(arrays)
        columns |= numbered(values.astype(np.float32) if values.shape[1] > MOST_CATEGORIES else values, name)
    return _finite(pd.DataFrame(columns, index=range(counts.sum())))


def _flat(records: list[dict[str, Any]]) -> pd.DataFrame:
    """Attributes as columns; a vector takes several."""
    columns: dict[str, Any] = {}
    for name, column in pd.DataFrame(records, index=range(len(records))).items():
        if column.dtype == object and column.map(np.ndim).any():
            try:
                columns |= numbered(np.array([array_of(cell).ravel() for cell in column], float), str(name))
            except ValueError as error:
                raise InputError(
                    f"The attribute {name!r} must be a vector of numbers of one length throughout."
                ) from error
        else:
            columns[str(name)] = column
    return _finite(pd.DataFrame(columns, index=range(len(records))))


def _finite(frame: pd.DataFrame) -> pd.DataFrame:
    for name, column in frame.select_dtypes("floating").items():
        if np.isinf(column).any():
            raise InputError(f"The feature {name!r} is infinite somewhere. Give a number, or NaN if it is missing.")
    return frame
