"""The objects of PyTorch, PyG and NetworkX, recognised without importing those libraries, which is slow.

Each question is asked of the type, since a dataset answers for the attributes of its graphs, and a data frame for
its columns.
"""

import copy
from typing import Any

import numpy as np

IGNORED_TARGET = -100  # in PyTorch's losses
FLOAT32_BYTES = 4


def is_tensor(value: Any) -> bool:
    return _type_has(value, "detach", "cpu")


def is_loader(value: Any) -> bool:
    """A PyTorch `DataLoader`, whose attributes only an instance has."""
    return hasattr(value, "dataset") and hasattr(value, "batch_sampler")


def is_pyg(value: Any) -> bool:
    """A PyG `Data`."""
    return _type_has(value, "edge_index", "num_nodes")


def is_pyg_batch(value: Any) -> bool:
    return _type_has(value, "to_data_list")


def is_hetero_data(value: Any) -> bool:
    return _type_has(value, "node_types", "edge_types")


def is_networkx(value: Any) -> bool:
    return _type_has(value, "adj", "is_directed")


def _type_has(value: Any, *names: str) -> bool:
    return all(hasattr(type(value), name) for name in names)


def array_of(value: Any) -> np.ndarray:
    if not is_tensor(value):
        return np.asarray(value)
    if value.is_floating_point() and value.element_size() < FLOAT32_BYTES:  # NumPy has no bfloat16.
        value = value.float()
    return value.to_dense().numpy(force=True)


def with_edge_index(data: Any) -> Any:
    """The same graph, if PyG's `ToSparseTensor` has replaced its edges with `adj_t`."""
    if "edge_index" in data or "adj_t" not in data:
        return data
    from torch_geometric.utils import to_edge_index

    transposed_ends, values = to_edge_index(data.adj_t)
    data = copy.copy(data)
    data.edge_index = transposed_ends.flip(0)
    if values.dim() > 1:
        data.edge_attr = values
    elif (values != 1).any():
        data.edge_weight = values
    return data
