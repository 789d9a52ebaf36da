"""Public graphs by name, from the folder in GRAPHKEN_DATA or else through PyG's downloads."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

DOWNLOADS = Path(__file__).parents[1] / "downloads"
PYG_SOURCES = {
    "cora": ("Planetoid", "Cora"),
    "citeseer": ("Planetoid", "CiteSeer"),
    "pubmed": ("Planetoid", "PubMed"),
    "amazon_computers": ("Amazon", "Computers"),
    "amazon_photo": ("Amazon", "Photo"),
    "coauthor_cs": ("Coauthor", "CS"),
    "citeseer_full": ("CitationFull", "CiteSeer"),
    "flickr": ("AttributedGraphDataset", "Flickr"),
    "facebook": ("FacebookPagePage",),
    "actor": ("Actor",),
    "tolokers": ("HeterophilousGraphDataset", "Tolokers"),
    "minesweeper": ("HeterophilousGraphDataset", "Minesweeper"),
    "lastfm_asia_with_features": ("LastFMAsia",),
    "wiki_cs": ("WikiCS",),
    "cora_ml": ("CitationFull", "Cora_ML"),
    "cora_full": ("CitationFull", "Cora"),
    "dblp": ("CitationFull", "DBLP"),
    "coauthor_physics": ("Coauthor", "Physics"),
    "chameleon": ("WikipediaNetwork", "chameleon"),
    "flickr_saint": ("Flickr",),
}


class Dataset(NamedTuple):
    adjacency: sparse.csr_array  # symmetric, without self-loops
    features: Any  # a matrix, a table of columns, or None
    classes: np.ndarray  # -1 where the source has no label
    public_split: tuple | None = None  # training, validation and test rows

    def keep(self, rows):
        features = None if self.features is None else getattr(self.features, "iloc", self.features)[rows]
        return Dataset(self.adjacency[rows][:, rows], features, self.classes[rows])


def symmetric(sources, targets, count):
    apart = sources != targets
    one_way = sparse.csr_array((np.ones(apart.sum()), (sources[apart], targets[apart])), shape=(count, count))
    return (one_way + one_way.T > 0).astype(np.float32)


@lru_cache(maxsize=2)
def load(name):
    """A dataset by name, or by the path of an `.npz` file or of a folder with `nodes.csv` and `edges.csv`."""
    candidates = [] if name in PYG_SOURCES else [Path(name)]
    if folder := os.environ.get("GRAPHKEN_DATA"):
        node = Path(folder) / "node"
        candidates += [node / part / f"{name}.npz" for part in (".", "structure_only", "anomaly")]
        candidates.append(node / "text" / name)
    for path in candidates:
        if path.is_file():
            return _from_npz(path)
        if (path / "nodes.csv").is_file():
            return _from_tables(path)
    if name not in PYG_SOURCES:
        raise SystemExit(f"{name!r} is not a path, is not in GRAPHKEN_DATA, and PyG has no download for it.")
    return _from_pyg(*PYG_SOURCES[name])


def _public_split(source):
    if all(f"{part}_mask" in source for part in ("train", "val", "test")):
        masks = (np.asarray(source[f"{part}_mask"]) for part in ("train", "val", "test"))
        return tuple(np.flatnonzero(mask.reshape(len(mask), -1)[:, 0]) for mask in masks)
    return None


def _from_npz(path):
    with np.load(path) as file:

        def matrix(prefix):
            parts = tuple(file[f"{prefix}_{part}"] for part in ("data", "indices", "indptr"))
            return sparse.csr_array(parts, shape=tuple(file[f"{prefix}_shape"]))

        features = matrix("attr") if "attr_data" in file else file.get("attr_matrix")
        classes = file["labels"].astype(int)
        return Dataset(symmetric(*matrix("adj").nonzero(), len(classes)), features, classes, _public_split(file))


def _from_tables(folder):
    import pandas as pd

    import graphken as gk

    graph = gk.read_graph(folder / "nodes.csv", folder / "edges.csv")
    adjacency = symmetric(graph.edges.sources, graph.edges.targets, len(graph))
    return Dataset(adjacency, graph.nodes.columns, pd.Categorical(graph.labels.given).codes.astype(int))


def _from_pyg(kind, *arguments):
    from torch_geometric import datasets

    data = getattr(datasets, kind)(str(DOWNLOADS / kind), *arguments)[0]
    return Dataset(
        symmetric(*data.edge_index.numpy(), data.num_nodes),
        data.x.to_dense().numpy(),
        data.y.numpy(),
        _public_split(data),
    )


def power_law(nodes, edges, seed=0):
    """About `edges` directed entries of a symmetric graph whose degrees have a tail of exponent 2.5."""
    rng = np.random.default_rng(seed)
    pull = rng.permutation(np.arange(1, nodes + 1) ** (-2 / 3))
    return symmetric(*rng.choice(nodes, (2, edges // 2), p=pull / pull.sum()), nodes)
