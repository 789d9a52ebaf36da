"""A ready feature matrix, from a file, an array or a tensor."""

import json
import zipfile
import zlib
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from graphken.core.cells import positions
from graphken.errors import InputError
from graphken.io.archives import check_unpacked_size
from graphken.io.objects import is_tensor
from graphken.io.text_files import ending_of, text_of
from graphken.runtime import sweeps, workspace

MAX_FEATURES = 2**21  # columns


def read_features(source: Any, keys: pa.Array) -> Any:
    """A matrix with a row for each of the nodes whose ids are `keys`."""
    if isinstance(source, str | PathLike) and ending_of(Path(source)) == ".json":
        source = _from_json(Path(source), keys)
    return read_matrix(source, len(keys))


def _from_json(path: Path, keys: pa.Array) -> Any:
    """An object from node ids to lists: vectors if all are as long, and otherwise the numbers of the features held."""
    try:
        lists = json.loads(text_of(path, None))
        lengths = np.array([len(numbers) for numbers in lists.values()])
        values = np.array([*chain(*lists.values())], float)
        rows = positions(pa.array([name.strip() for name in lists], pa.large_string()), keys)
    except InputError:
        raise
    except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(f"{path} must be a JSON object from each node's id to a list of numbers.") from error
    if (rows < 0).any():
        raise InputError(f"{path} has the id {list(lists)[rows.argmin()]!r}, which is not in the node table. See --id.")
    if len(rows) == len(keys) and len(set(lengths)) == 1:
        return values.reshape(len(rows), -1)[rows.argsort()]
    are_columns = (values >= 0) & (values < MAX_FEATURES) & (values == values.round())
    if values.ndim != 1 or not len(values) or not are_columns.all():
        raise InputError(
            f"{path} must give every node a vector of one length, or else list whole numbers below {MAX_FEATURES:,}."
        )
    shape = len(keys), int(values.max()) + 1
    return sparse.csr_array((np.ones(len(values)), (rows.repeat(lengths), values.astype(int))), shape)


def read_matrix(source: Any, row_count: int) -> Any:
    if isinstance(source, str | PathLike):
        name = str(source)
        matrix = _load(Path(source))
    else:
        name = "The feature matrix"
        matrix = _from_object(source)
    if matrix.ndim == 1:
        matrix = matrix.reshape(-1, 1)
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf" or matrix.shape[1] == 0:
        raise InputError(f"{name} must be a 2-D matrix of numbers, not {matrix.dtype} of shape {matrix.shape}.")
    if matrix.shape[1] > MAX_FEATURES:
        raise InputError(f"{name} has {matrix.shape[1]:,} columns, and the limit is {MAX_FEATURES:,}.")
    if matrix.shape[0] != row_count:
        raise InputError(
            f"{name} has {matrix.shape[0]:,} rows but there are {row_count:,} nodes. "
            "It needs one row per node, in the order of the node table."
        )
    with np.errstate(over="ignore"):  # A value too large for single precision becomes infinite, and is refused.
        if sparse.issparse(matrix):
            matrix = sparse.csr_array(matrix, dtype=np.float32)
        _check_finite(matrix, name)
    return matrix


def _check_finite(matrix: Any, name: str) -> None:
    row_count, width = matrix.shape
    rows_at_once = row_count if sparse.issparse(matrix) else max(1, sweeps.BLOCK_CELLS // width)
    for rows in sweeps.blocks(row_count, rows_at_once):
        block = workspace.read(matrix, rows).astype(np.float32, copy=False)
        values = block.data if sparse.issparse(block) else block
        if np.isfinite(values).all():
            continue
        entries = sparse.coo_array(block)
        bad = np.argmin(np.isfinite(entries.data))
        raise InputError(
            f"{name} has a NaN or infinite value at row {rows.start + entries.row[bad]}, column "
            f"{entries.col[bad]} (counting from 0). Replace it, or put the column in the node table, where "
            "blanks are allowed."
        )


def _from_object(source: Any) -> Any:
    if sparse.issparse(source):
        return source
    if not is_tensor(source):
        return np.asarray(source)
    tensor = source.detach().cpu().float()
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), tuple(tensor.shape))


def _load(path: Path) -> Any:
    try:
        if not zipfile.is_zipfile(path):
            return np.load(path, mmap_mode="r", allow_pickle=False)
        check_unpacked_size(path, "Save it with compressed=False.")
        matrix = sparse.load_npz(path)
        if matrix.format in ("csr", "csc", "bsr"):  # The other formats have no such check.
            matrix.check_format()
        return matrix
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"Cannot read {path}: no such file.") from error
    except (OSError, ValueError, EOFError, KeyError, NotImplementedError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} is not a matrix of numbers saved by numpy.save (.npy) or scipy.sparse.save_npz (.npz)."
        ) from error
