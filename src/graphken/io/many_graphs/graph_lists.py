"""Many graphs from a list or dataset of PyG or NetworkX graphs."""

from collections.abc import Collection as Names
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphken.core.packed import bounds
from graphken.errors import InputError
from graphken.io.many_graphs.collection import Collection, collected, numbered
from graphken.io.objects import IGNORED_TARGET, array_of, is_loader, is_networkx, is_pyg, is_pyg_batch, with_edge_index
from graphken.io.tables.table import Table, read_table

MOST_CATEGORIES = 16  # A wider matrix of whole numbers holds counts.
NODE_FEATURES = ("x", "pos")
EDGE_FEATURES = ("edge_attr", "edge_weight")


def items_of(data: Any) -> list[Any]:
    """The graphs of a list, a dataset, a PyG loader or a PyG batch. One graph alone is a list of one."""
    if is_loader(data):
        data = _of_loader(data)
    if is_pyg_batch(data):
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
    samplers_of_all = data.SequentialSampler, data.RandomSampler, data.WeightedRandomSampler
    if isinstance(loader.dataset, data.IterableDataset) or isinstance(sampler, samplers_of_all):
        return loader.dataset
    rows = np.unique(np.hstack(list(iter(sampler))))
    return [loader.dataset[row] for row in rows.tolist()]


def from_pyg(graphs: list[Any], ignore: Names[str]) -> Collection:
    graphs = [with_edge_index(graph) for graph in graphs]
    sizes = np.array([graph.num_nodes or 0 for graph in graphs])
    edge_indices = [_edge_index(graph, sizes[place], place) for place, graph in enumerate(graphs)]
    edge_counts = np.array([edge_index.shape[1] for edge_index in edge_indices])
    ends = np.hstack(edge_indices).astype(np.int64) + np.repeat(bounds(sizes)[:-1], edge_counts)
    owners = np.repeat(np.arange(len(graphs)), sizes)

    # z holds atomic numbers in PyG's molecules, and anything at all elsewhere.
    has_z = all(np.shape(getattr(graph, "z", 0)) == (size,) for graph, size in zip(graphs, sizes, strict=True))
    nodes = _stacked(graphs, (*NODE_FEATURES, "z") if has_z else NODE_FEATURES, sizes)
    edges = _stacked(graphs, EDGE_FEATURES, edge_counts)

    labels = [_single_target(graph) for graph in graphs]
    table = _listing([{} if label is None else {"label": label} for label in labels])
    two_signs = set(labels) == {-1, 1}  # Then -1 cannot mean unlabelled.
    blanks = ("",) if two_signs else (-1, IGNORED_TARGET)
    return replace(collected(table, owners, ends, nodes, edges, ignore), blanks=blanks)


def _edge_index(graph: Any, size: int, place: int) -> np.ndarray:
    if graph.edge_index is None:
        return np.zeros((2, 0), int)
    ends = array_of(graph.edge_index)
    if ends.ndim != 2 or len(ends) != 2 or (ends < 0).any() or (ends >= size).any():
        raise InputError(f"The graph at index {place} needs an edge_index of two rows, with values below {size}.")
    return ends


def _single_target(graph: Any) -> Any:
    """The graph's y, if that is one value."""
    if graph.y is None:
        return None
    target = array_of(graph.y).ravel()
    return target[0].item() if target.size == 1 else None


def from_networkx(graphs: list[Any], ignore: Names[str]) -> Collection:
    nodes: list[dict[str, Any]] = []
    edges = []
    pairs = []
    for graph in graphs:
        places = {node: place for place, node in enumerate(graph, len(nodes))}
        nodes += [attributes for _, attributes in graph.nodes(data=True)]
        for source, target, attributes in graph.edges(data=True):
            pairs.append((places[source], places[target]))
            edges.append(attributes)
    owners = np.repeat(np.arange(len(graphs)), [len(graph) for graph in graphs])
    ends = np.array(pairs, np.int64).reshape(-1, 2).T
    return collected(_listing([graph.graph for graph in graphs]), owners, ends, _flat(nodes), _flat(edges), ignore)


def _listing(rows: list[dict[str, Any]]) -> Table:
    """Items of a list are known by their index."""
    frame = read_table(pd.DataFrame(rows, index=range(len(rows))), "graph").frame.reset_index(drop=True)
    return Table(frame if "id" in frame else frame.assign(id=frame.index), "the list of graphs")


def _stacked(graphs: list[Any], names: tuple[str, ...], counts: np.ndarray) -> pd.DataFrame:
    """The named attributes of all graphs as columns. `counts` holds the rows that each graph must have."""
    columns: dict[str, np.ndarray] = {}
    for name in names:
        parts = {int(place): getattr(graphs[place], name, None) for place in np.flatnonzero(counts)}
        if all(part is None for part in parts.values()):
            continue
        arrays: list[np.ndarray] = []
        for place, part in parts.items():
            fits = part is not None and len(part) == counts[place]
            if fits:
                arrays.append(array_of(part).reshape(counts[place], -1))
            if not fits or arrays[-1].shape[1] != arrays[0].shape[1]:
                raise InputError(
                    f"The graph at index {place} needs {name} with {counts[place]} rows, as wide as the others'."
                )
        values = np.vstack(arrays)
        if values.shape[1] > MOST_CATEGORIES:
            values = values.astype(np.float32)
        columns |= numbered(values, name)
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
