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
from graphken.io.objects import Tables, tables_of
from graphken.io.text_files import ending_of, text_of


def tables_in_file(path: Path, encoding: str | None) -> Tables:
    ending = ending_of(path)
    if ending not in (".gml", ".graphml", ".npz"):
        raise InputError(
            f"{path} is no folder, and no GML, GraphML or .npz file. A node table needs its edge table too."
        )
    try:
        return _from_npz(path) if ending == ".npz" else tables_of(_networkx(path, ending, encoding))
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        LookupError,
        SyntaxError,
        TypeError,
        ValueError,
        RecursionError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"Cannot read {path} as a graph: {reason_of(error)}.") from error


def _networkx(path: Path, ending: str, encoding: str | None) -> object:
    import networkx

    text = text_of(path, encoding)
    try:
        if ending == ".graphml":
            return networkx.parse_graphml(text)
        # NetworkX refuses a repeated edge unless the file says that it may have them.
        return networkx.parse_gml(
            re.sub(r"\bgraph\s*\[", "graph [ multigraph 1", text, count=1) if "multigraph" not in text else text,
            label="id",
        )
    except networkx.NetworkXError as error:
        raise ValueError(error) from error


def _from_npz(path: Path) -> Tables:
    """With a `train_mask`, only its labels are read."""
    check_unpacked_size(path, "Save it without compression.")
    with np.load(path) as file:

        def matrix(name: str) -> sparse.csr_array:
            parts = tuple(file[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
            (found := sparse.csr_array(parts, shape=tuple(file[f"{name}_shape"]))).check_format()
            return found

        adjacency, labels = matrix("adj").tocoo(), file.get("labels")
        if labels is not None and "train_mask" in file:
            labels = np.where(file["train_mask"], labels, -1)
        features = matrix("attr") if "attr_data" in file else file.get("attr_matrix")
    edges = pd.DataFrame({"source": adjacency.row, "target": adjacency.col})
    return Tables(pd.DataFrame({"id": np.arange(adjacency.shape[0])}), edges, features, labels)
