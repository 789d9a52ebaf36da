"""The default for nodes."""

import math

from graphken.persistence.codec import Tree
from graphken.persistence.migrations.from_format_1 import parts

REDUCTION_KEYS = ("frequencies", "basis", "centre", "around")  # A block's other keys name subsets of relations.
DISTANCES = ["known clusters", "pool means", "classifier", "label means"]


def views(old: Tree, settings: Tree) -> Tree:
    return {
        "degree": parts.robust_scaler(old["degree"]) if old["degree"] else None,
        "makers": {name: _view_maker(name, block, old, settings) for name, block in old["blocks"].items()},
    }


def _view_maker(name: str, block: Tree, old: Tree, settings: Tree) -> Tree:
    steps = math.ceil(settings["steps"] / 2) if old["huge"] else settings["steps"]
    depths = {"near": settings["near"], "far": settings["far"], "steps": steps}
    if name == "links":
        depths = {"near": settings["far"], "far": 1 - (1 - settings["far"]) / 4, "steps": steps * 5 // 2}
    view_settings = parts.fields(settings, "width", "whitening") | {
        "depths": depths,
        "smoothed_columns": 12 if name == "degree" else old["columns"],
        "around": block["around"],
    }
    subsets = ["all", *(key for key in block if key not in (*REDUCTION_KEYS, "all"))]
    return {
        "settings": view_settings,
        "own_width": 2 * settings["width"],
        "reduction": parts.reduction(block),
        "smoothers": {subset: _smoother(block[subset], block["around"]) for subset in subsets},
    }


def _smoother(old: Tree, around: bool) -> Tree:
    names = ["near, steady", "far, steady", "far"]
    if around:
        names.append("around")
    return {"steady": old["steady"], "compactions": {name: parts.compaction(old[name]) for name in names}}


def fit(old: Tree) -> Tree:
    reach = None
    if "reach" in old:
        walk = {"rows": old["rows"], "steps": 30, "damping": 0.97, "floor": 0.05}
        reach = {"reach": walk, "weight": old["reach"]["weight"]}
    return {"open_set": _open_set(old), "reach": reach}


def _open_set(old: Tree) -> Tree:
    classifier = old["classifier"]
    landmarks = {"points": classifier["landmarks"], "sharpness": 1.5}
    clusterings = {
        view: [parts.fields(mixture, "centres", "knownness") | {"reach": 0.1} for mixture in mixtures]
        for view, mixtures in old["mixtures"].items()
    }
    return parts.fields(old, "weights", "probabilities", "doubt", "chosen") | {
        "plain_view": old["plain"],
        "classifier": parts.fields(classifier, "weights", "offset") | {"landmarks": landmarks},
        "clusters": {"clusterings": clusterings},
        "distances": {"pool_means": {"means": old["pool_means"]}, "label_means": {"means": old["label_means"]}},
        "distance_weights": parts.weighted_sum(DISTANCES, old["distance_weights"]),
    }
