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

MARKS = ("edge.csv.gz", "data.npz", "triplet-type-list.csv.gz")
MAX_NODES = 2**31 - 1
BYTES_AT_ONCE = 2**24
FAULTS = (OSError, EOFError, KeyError, IndexError, ValueError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


def holds_ogb(folder: Path) -> bool:
    return any((folder / "raw" / name).exists() for name in MARKS)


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
    rows, codes = split["train"][classes[split["train"]] >= 0], np.full(len(classes), -1)
    names, codes[rows] = np.unique(classes[rows], return_inverse=True)
    note = "Only the training split's labels were read. Years and other extra files were not."
    return Graph(node_sets, relations, Labels(names.tolist(), codes, np.zeros(len(codes), bool)), notes=(note,))


def truth(folder: Path) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Every node's class, or -1, and the rows of train, valid and test."""
    raw, kind = folder / "raw", _labelled_type(folder / "raw")
    if (raw / "node-label.npz").exists():
        with zipfile.ZipFile(raw / "node-label.npz") as archive:
            values = np.concatenate(list(_npz_blocks(archive, "node_label")))
    else:
        values = np.vstack(list(_csv_blocks((raw / "node-label" / kind if kind else raw) / "node-label.csv.gz")))
    if values.size != len(values):
        raise InputError(f"{folder} has several labels per node. graphken takes one class per node.")
    schemes = sorted(path for path in (folder / "split").iterdir() if path.is_dir())
    if len(schemes) != 1:
        raise InputError(
            f"{folder / 'split'} must hold one split, not {listing(path.name for path in schemes) or 'none'}."
        )
    split = {}
    for part in ("train", "valid", "test"):
        path = schemes[0] / kind / f"{part}.csv.gz"
        split[part] = _checked(np.concatenate(list(_csv_blocks(path))).ravel(), len(values), path)
    return np.nan_to_num(values.ravel().astype(float), nan=-1).clip(-1, 2**62).astype(np.int64), split


def _labelled_type(raw: Path) -> str:
    if not (raw / MARKS[2]).exists():
        return ""
    has_label = pd.read_csv(raw / "nodetype-has-label.csv.gz").iloc[0]
    return str(has_label.index[has_label.to_numpy(bool)][0])


def _structure(raw: Path) -> tuple[dict[str, NodeSet], tuple[Relation, ...]]:
    if (raw / MARKS[1]).exists():
        return _binary(raw / MARKS[1])
    if not (labelled := _labelled_type(raw)):
        count = _count(raw / "num-node-list.csv.gz")
        return {NODES: _nodes(raw, count)}, (Relation(*_edges(raw, count, count)),)
    counts = pd.read_csv(raw / "num-node-dict.csv.gz").iloc[0].astype(int)
    node_sets = {
        kind: _nodes(raw / "node-feat" / kind, counts[kind]) for kind in dict.fromkeys([labelled, *counts.index])
    }
    relations = []
    for key in pd.read_csv(raw / MARKS[2], header=None).itertuples(index=False):
        ends = _edges(raw / "relations" / "___".join(key), counts[key[0]], counts[key[2]])
        relations.append(Relation(*ends, source_set=key[0], target_set=key[2], name="-".join(key)))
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
    return _node_set(count, _gathered(_csv_blocks(path), count, np.float32, path) if path.exists() else None)


def _edges(folder: Path, *node_counts: int) -> tuple[np.ndarray, np.ndarray]:
    count, path = _count(folder / "num-edge-list.csv.gz"), folder / "edge.csv.gz"
    ends = workspace.empty((count,), np.int32), workspace.empty((count,), np.int32)
    for start, block in _placed(_csv_blocks(path), count, path):
        for own, column, nodes in zip(ends, block.T, node_counts, strict=True):
            workspace.write(own, start, _checked(column, nodes, path))
    return ends


def _binary(path: Path) -> tuple[dict[str, NodeSet], tuple[Relation, ...]]:
    with zipfile.ZipFile(path) as archive:
        (nodes,), (edges,) = (next(_npz_blocks(archive, f"num_{name}_list")) for name in ("nodes", "edges"))
        features = None
        if "node_feat.npy" in archive.namelist():
            features = _gathered(_npz_blocks(archive, "node_feat"), nodes, np.float32, path)
        listed = (_checked(block, nodes, path) for block in _npz_blocks(archive, "edge_index", flat=True))
        ends = _gathered(listed, 2 * edges, np.int32, path)
    return {NODES: _node_set(int(nodes), features)}, (Relation(ends[:edges], ends[edges:]),)


def _checked(rows: np.ndarray, count: int, path: Path) -> np.ndarray:
    if len(rows) and not (0 <= rows.min() <= rows.max() < count):
        raise InputError(f"{path} names a node outside 0 to {count - 1:,}.")
    return rows.astype(np.int64)


def _gathered(blocks: Iterator[np.ndarray], count: int, dtype: type, path: Path) -> np.ndarray:
    out: np.ndarray = np.zeros(0, dtype)
    for start, block in _placed(blocks, count, path):
        out = out if start else workspace.empty((int(count), *block.shape[1:]), dtype)
        workspace.write(out, start, block)
    return out


def _placed(blocks: Iterator[np.ndarray], count: int, path: Path) -> Iterator[tuple[int, np.ndarray]]:
    """Each block with its first row. There must be `count` rows in all."""
    filled = 0
    for block in blocks:
        if (filled := filled + len(block)) > count:
            break
        yield filled - len(block), block
    if filled != count:
        raise ValueError(f"{path} does not have the {count:,} rows that it should")


def _csv_blocks(path: Path) -> Iterator[np.ndarray]:
    names = [str(place) for place in range(pd.read_csv(path, header=None, nrows=1).shape[1])]
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.float64()))
    reading = pyarrow.csv.ReadOptions(column_names=names, block_size=BYTES_AT_ONCE // 4)
    for batch in pyarrow.csv.open_csv(path, reading, convert_options=types):
        yield np.asarray(batch.to_tensor(null_to_nan=True))


def _npz_blocks(archive: zipfile.ZipFile, name: str, flat: bool = False) -> Iterator[np.ndarray]:
    """NumPy would unpack a whole array into memory."""
    with archive.open(f"{name}.npy") as file:
        formats = np.lib.format
        header = formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
        shape, by_column, dtype = header(file)
        if dtype.kind not in "iuf" or (by_column and sum(size > 1 for size in shape) > 1 and not flat):
            raise ValueError(f"{name} must be an array of numbers, row by row")
        if by_column and flat:  # Sources and targets alternate.
            for side in (0, 1):
                yield from (
                    block[side::2] for block in _read_blocks(archive, name, file.tell(), (2 * shape[1],), dtype)
                )
        else:
            yield from _read_blocks(archive, name, file.tell(), (int(np.prod(shape)),) if flat else shape, dtype)


def _read_blocks(
    archive: zipfile.ZipFile, name: str, start: int, shape: tuple[int, ...], dtype: Any
) -> Iterator[np.ndarray]:
    row_bytes = int(np.prod(shape[1:])) * dtype.itemsize
    if shape[0] * row_bytes > archive.getinfo(f"{name}.npy").file_size:
        raise ValueError(f"{name} is shorter than its header says")
    with archive.open(f"{name}.npy") as file:
        file.read(start)
        for block in sweeps.blocks(shape[0], 2 * max(1, BYTES_AT_ONCE // 2 // max(row_bytes, 1))):
            yield np.frombuffer(file.read((block.stop - block.start) * row_bytes), dtype).reshape(-1, *shape[1:])
