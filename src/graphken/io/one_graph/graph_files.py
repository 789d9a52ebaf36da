"""One file that holds a whole graph: GML, GraphML, or `.npz` in the gnn-benchmark layout."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from graphken.errors import InputError, reason_of
from graphken.io.archives import check_unpacked_size
from graphken.io.one_graph.graph_objects import Tables, tables_of
from graphken.io.text_files import ending_of, text_of

GRAPH_ENDINGS = (".gml", ".graphml", ".npz")
FAULTS = (  # what NetworkX and NumPy raise on a damaged file
    OSError,
    EOFError,
    LookupError,
    SyntaxError,
    TypeError,
    ValueError,
    RecursionError,
    zipfile.BadZipFile,
    zlib.error,
)


def tables_in_file(path: Path, encoding: str | None) -> Tables:
    ending = ending_of(path)
    try:
        return _from_npz(path) if ending == ".npz" else tables_of(_networkx(path, ending, encoding))
    except InputError:
        raise
    except FAULTS as error:
        raise InputError(f"Cannot read {path} as a graph: {reason_of(error)}.") from error


def _networkx(path: Path, ending: str, encoding: str | None) -> object:
    import networkx

    text = text_of(path, encoding)
    try:
        if ending == ".graphml":
            return networkx.parse_graphml(text)
        if "multigraph" not in text:  # NetworkX refuses a repeated edge unless the file says that it may have them.
            text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", text, count=1)
        return networkx.parse_gml(text, label="id")
    except networkx.NetworkXError as error:
        raise ValueError(error) from error


def _from_npz(path: Path) -> Tables:
    """With a `train_mask`, only its labels are read."""
    check_unpacked_size(path, "Save it without compression.")
    with np.load(path) as file:
        adjacency = _sparse_matrix(file, "adj").tocoo()
        labels = file.get("labels")
        if labels is not None and "train_mask" in file:
            labels = np.where(file["train_mask"], labels, -1)
        features = _sparse_matrix(file, "attr") if "attr_data" in file else file.get("attr_matrix")
    nodes = pd.DataFrame({"id": np.arange(adjacency.shape[0])})
    edges = pd.DataFrame({"source": adjacency.row, "target": adjacency.col})
    return Tables(nodes, edges, features, labels)


def _sparse_matrix(file: np.lib.npyio.NpzFile, name: str) -> sparse.csr_array:
    parts = tuple(file[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array(parts, shape=tuple(file[f"{name}_shape"]))
    matrix.check_format()
    return matrix
