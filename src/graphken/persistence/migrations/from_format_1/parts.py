"""The state that several methods hold."""

from graphken.persistence.codec import Tree


def fields(old: Tree, *names: str) -> Tree:
    return {name: old[name] for name in names}


def robust_scaler(old: Tree) -> Tree:
    return fields(old, "median", "spread", "gaps", "mean", "scale")


def z_scores(old: Tree) -> Tree:
    return fields(old, "mean", "deviation")


def fourier_features(old: Tree) -> Tree:
    return fields(old, "frequencies")


def centring(old: Tree) -> Tree:
    return fields(old, "centre")


def reduction(old: Tree) -> Tree:
    fourier = fourier_features(old) if "frequencies" in old else None
    return {"fourier": fourier, "basis": old["basis"], "centring": centring(old)}


def compaction(old: Tree) -> Tree:
    return {"centring": centring(old), "mean": old["mean"], "axes": old["axes"]}


def mahalanobis(old: Tree) -> Tree:
    return fields(old, "means", "whitening")


def weighted_sum(names: list[str], weights: Tree) -> Tree:
    return {"names": names, "weights": weights}


def sparse_matrix(old: Tree, width: int) -> Tree:
    return fields(old, "data", "indices", "indptr") | {"shape": [len(old["indptr"]) - 1, width]}


def packed_graphs(old: Tree) -> Tree:
    adjacency = sparse_matrix(old, len(old["indptr"]) - 1)
    return fields(old, "starts", "kinds", "attributes", "names") | {"adjacency": adjacency}


def folds(old: Tree) -> Tree:
    return fields(old, "rows", "classes", "fold", "calibrates", "suggested", "class_count", "count")


def attributes(old: Tree) -> Tree:
    return {"discrete": old["discrete"], "scaler": robust_scaler(old["scale"]) if old["scale"] else None}


def fourier_sums(old_attributes: Tree, part: str, sharpness: int) -> Tree:
    fourier = fourier_features(old_attributes["waves"][f"{part} {sharpness}"])
    return {"part": part, "sharpness": sharpness, "fourier": fourier}


def node_inputs(old: Tree) -> Tree:
    *node_levels, edge_levels = old["levels"]
    scaler = robust_scaler(old["attributes"]) if old["attributes"] else None
    return {"node_levels": node_levels, "edge_levels": edge_levels, "top_degree": 10, "scaler": scaler}
