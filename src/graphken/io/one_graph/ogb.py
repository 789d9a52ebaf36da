"""A node dataset of the Open Graph Benchmark (Hu et al., 2020), from its unpacked folder. Nothing is unpickled."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from graphken.core.graph import NODES, Graph, NodeSet, Relation
from graphken.core.labels import Labels
from graphken.errors import InputError, listing
from graphken.io.one_graph.matrices import read_matrix
from graphken.runtime import sweeps, workspace

# Each of the three layouts has one of these files in its folder `raw`.
EDGES = "edge.csv.gz"
BINARY = "data.npz"
EDGE_TYPES = "triplet-type-list.csv.gz"

MAX_NODES = 2**31 - 1  # Edges hold their ends as 32-bit numbers.
MAX_CLASS = 2**62  # Keeps the cast from floats within 64 bits.
BYTES_AT_ONCE = 2**24
BYTES_PER_CHARACTER = 4  # At worst, a digit and a comma become a number of eight bytes.
FAULTS = (OSError, EOFError, KeyError, IndexError, ValueError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


def holds_ogb(folder: Path) -> bool:
    return any((folder / "raw" / name).exists() for name in (EDGES, BINARY, EDGE_TYPES))


def read_ogb(folder: Path) -> Graph:
    """Only the training split is labelled. Edges count both ways."""
    try:
        node_sets, relations = _structure(folder / "raw")
        classes, split = truth(folder)
    except InputError:
        raise
    except FAULTS as error:
        raise InputError(f"{folder} is not a whole OGB node dataset: {error}.") from error
    if len(classes) != len(next(iter(node_sets.values()))):
        raise InputError(f"{folder} has {len(classes):,} labels, which is not one for each node.")
    training = split["train"]
    labelled = training[classes[training] >= 0]
    names, labelled_codes = np.unique(classes[labelled], return_inverse=True)
    codes = np.full(len(classes), -1)
    codes[labelled] = labelled_codes
    note = "Only the training split's labels were read. Years and other extra files were not."
    return Graph(node_sets, relations, Labels(names.tolist(), codes, np.zeros(len(codes), bool)), notes=(note,))


def truth(folder: Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Every node's class, or -1, and the rows of train, valid and test."""
    raw = folder / "raw"
    node_type = _labelled_type(raw)
    if (raw / "node-label.npz").exists():
        with zipfile.ZipFile(raw / "node-label.npz") as archive:
            values = np.concatenate(list(_npz_blocks(archive, "node_label")))
    else:
        home = raw / "node-label" / node_type if node_type else raw
        values = np.vstack(list(_csv_blocks(home / "node-label.csv.gz")))
    if values.size != len(values):
        raise InputError(f"{folder} has several labels per node. graphken takes one class per node.")
    schemes = sorted(path for path in (folder / "split").iterdir() if path.is_dir())
    if len(schemes) != 1:
        raise InputError(
            f"{folder / 'split'} must hold one split, not {listing(path.name for path in schemes) or 'none'}."
        )
    split = {}
    for part in ("train", "valid", "test"):
        path = schemes[0] / node_type / f"{part}.csv.gz"
        split[part] = _checked(np.concatenate(list(_csv_blocks(path))).ravel(), len(values), path)
    classes = np.nan_to_num(values.ravel().astype(float), nan=-1).clip(-1, MAX_CLASS)
    return classes.astype(np.int64), split


def _labelled_type(raw: Path) -> str:
    """Empty for a graph without types."""
    if not (raw / EDGE_TYPES).exists():
        return ""
    has_label = pd.read_csv(raw / "nodetype-has-label.csv.gz").iloc[0]
    return str(has_label.index[has_label.to_numpy(bool)][0])


def _structure(raw: Path) -> tuple[dict[str, NodeSet], tuple[Relation, ...]]:
    if (raw / BINARY).exists():
        return _binary(raw / BINARY)
    labelled_type = _labelled_type(raw)
    if labelled_type:
        return _typed(raw, labelled_type)
    count = _count(raw / "num-node-list.csv.gz")
    return {NODES: _nodes(raw, count)}, (Relation(*_edges(raw, count, count)),)


def _typed(raw: Path, labelled_type: str) -> tuple[dict[str, NodeSet], tuple[Relation, ...]]:
    counts = pd.read_csv(raw / "num-node-dict.csv.gz").iloc[0].astype(int)
    labelled_first = dict.fromkeys([labelled_type, *counts.index])
    node_sets = {node_type: _nodes(raw / "node-feat" / node_type, counts[node_type]) for node_type in labelled_first}
    relations = []
    for edge_type in pd.read_csv(raw / EDGE_TYPES, header=None).itertuples(index=False):
        source, _, target = edge_type
        ends = _edges(raw / "relations" / "___".join(edge_type), counts[source], counts[target])
        relations.append(Relation(*ends, source_set=source, target_set=target, name="-".join(edge_type)))
    return node_sets, tuple(relations)


def _count(path: Path) -> int:
    (count,) = np.concatenate(list(_csv_blocks(path))).ravel()
    return int(count)


def _node_set(count: int, features: Any) -> NodeSet:
    if not 0 < count <= MAX_NODES:
        raise ValueError(f"it claims {count:,} nodes, and the limit is {MAX_NODES:,}")
    matrix = None if features is None else read_matrix(features, count)
    return NodeSet(pd.Series(pd.RangeIndex(count)), pd.DataFrame(index=range(count)), matrix)


def _nodes(folder: Path, count: int) -> NodeSet:
    path = folder / "node-feat.csv.gz"
    features = _gathered(_csv_blocks(path), count, np.float32, path) if path.exists() else None
    return _node_set(count, features)


def _edges(folder: Path, source_count: int, target_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The counts are those of the nodes at each end."""
    path = folder / EDGES
    count = _count(folder / "num-edge-list.csv.gz")
    sources = workspace.empty((count,), np.int32)
    targets = workspace.empty((count,), np.int32)
    for start, block in _placed(_csv_blocks(path), count, path):
        block_sources, block_targets = block.T
        workspace.write(sources, start, _checked(block_sources, source_count, path))
        workspace.write(targets, start, _checked(block_targets, target_count, path))
    return sources, targets


def _binary(path: Path) -> tuple[dict[str, NodeSet], tuple[Relation, ...]]:
    with zipfile.ZipFile(path) as archive:
        (node_count,) = next(_npz_blocks(archive, "num_nodes_list"))
        (edge_count,) = next(_npz_blocks(archive, "num_edges_list"))
        features = None
        if "node_feat.npy" in archive.namelist():
            features = _gathered(_npz_blocks(archive, "node_feat"), node_count, np.float32, path)
        blocks = (_checked(block, node_count, path) for block in _npz_blocks(archive, "edge_index", flat=True))
        ends = _gathered(blocks, 2 * edge_count, np.int32, path)
    return {NODES: _node_set(int(node_count), features)}, (Relation(ends[:edge_count], ends[edge_count:]),)


def _checked(rows: np.ndarray, count: int, path: Path) -> np.ndarray:
    if len(rows) and not (0 <= rows.min() <= rows.max() < count):
        raise InputError(f"{path} names a node outside 0 to {count - 1:,}.")
    return rows.astype(np.int64)


def _gathered(blocks: Iterator[np.ndarray], count: int, dtype: type, path: Path) -> np.ndarray:
    """The blocks as one array, which may be on disk."""
    whole: np.ndarray = np.zeros(0, dtype)
    for start, block in _placed(blocks, count, path):
        if start == 0:  # The first block tells the width.
            whole = workspace.empty((int(count), *block.shape[1:]), dtype)
        workspace.write(whole, start, block)
    return whole


def _placed(blocks: Iterator[np.ndarray], count: int, path: Path) -> Iterator[tuple[int, np.ndarray]]:
    """Each block with its first row. There must be `count` rows in all."""
    filled = 0
    for block in blocks:
        start = filled
        filled += len(block)
        if filled > count:
            break
        yield start, block
    if filled != count:
        raise ValueError(f"{path} does not have the {count:,} rows that it should")


def _csv_blocks(path: Path) -> Iterator[np.ndarray]:
    names = [str(place) for place in range(pd.read_csv(path, header=None, nrows=1).shape[1])]
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64()))
    reading = pyarrow.csv.ReadOptions(column_names=names, block_size=BYTES_AT_ONCE // BYTES_PER_CHARACTER)
    for batch in pyarrow.csv.open_csv(path, reading, convert_options=types):
        yield np.asarray(batch.to_tensor(null_to_nan=True))


def _npz_blocks(archive: zipfile.ZipFile, name: str, flat: bool = False) -> Iterator[np.ndarray]:
    """An array in blocks of rows, since NumPy would unpack it whole. With `flat`, its rows come one after another."""
    formats = np.lib.format
    with archive.open(f"{name}.npy") as file:
        if formats.read_magic(file) == (1, 0):
            shape, by_column, dtype = formats.read_array_header_1_0(file)
        else:
            shape, by_column, dtype = formats.read_array_header_2_0(file)
        start = file.tell()
    is_matrix = sum(size > 1 for size in shape) > 1
    if dtype.kind not in "iuf" or (by_column and is_matrix and not flat):
        raise ValueError(f"{name} must be an array of numbers, row by row")
    if not flat:
        yield from _read_blocks(archive, name, start, shape, dtype)
    elif not by_column:
        yield from _read_blocks(archive, name, start, (int(np.prod(shape)),), dtype)
    else:  # Sources and targets alternate.
        for side in (0, 1):
            for block in _read_blocks(archive, name, start, (2 * shape[1],), dtype):
                yield block[side::2]


def _read_blocks(
    archive: zipfile.ZipFile, name: str, start: int, shape: tuple[int, ...], dtype: Any
) -> Iterator[np.ndarray]:
    row_bytes = int(np.prod(shape[1:])) * dtype.itemsize
    if shape[0] * row_bytes > archive.getinfo(f"{name}.npy").file_size:
        raise ValueError(f"{name} is shorter than its header says")
    pairs_at_once = max(1, BYTES_AT_ONCE // (2 * max(row_bytes, 1)))  # Alternating ends must not be cut apart.
    with archive.open(f"{name}.npy") as file:
        file.read(start)
        for block in sweeps.blocks(shape[0], 2 * pairs_at_once):
            content = file.read((block.stop - block.start) * row_bytes)
            yield np.frombuffer(content, dtype).reshape(-1, *shape[1:])
