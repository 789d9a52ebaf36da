"""Guards."""

import numpy as np

from graphken.persistence.codec import Tree
from graphken.persistence.migrations.from_format_1 import parts
from graphken.persistence.migrations.from_format_1.parts import fields

GRID = 16
PATTERN_COLUMNS = 2**20
CONTRAST_SETTINGS = {
    "fewest": 10,
    "penalty": 4.0,
    "fourier_features": 256,
    "distance_scale": 0.3,
    "largest_z_score": 4.0,
    "chance_errors": 2.0,
    "clear_gap": 0.25,
}


def guard_model(old: Tree, method: str | None, settings: Tree) -> Tree:
    by_features = old["own"]
    # Held-out items were given ids of their own. Otherwise known items calibrated, under their own ids.
    held_out = not set(map(repr, by_features["ids"])) <= set(map(repr, old["ids"]))
    return fields(old, "layout", "salts_kept", "signatures", "notes") | {
        "known_ids": old["ids"],
        "model": None if old["model"] is None else _model_record(old["model"]),
        "by_features": _batch_detector(by_features, held_out),
        "calibration_ids": by_features["ids"],
        "by_method": _method_detector(old["method"], method, held_out) if "method" in old else None,
        "flags_from": "features" if old["flags_from"] == "own" else old["flags_from"],
    }


def _model_record(old: Tree) -> Tree:
    taps = {"nodes": _tap(old["taps"]["node_module"]), "graphs": _tap(old["taps"]["graph_module"])}
    return {"digest": old["weights"], "taps": taps}


def _tap(old: Tree) -> Tree:
    return None if old is None else dict(zip(("module", "side", "call"), old, strict=False))


def _method_detector(old: Tree, method: str | None, held_out: bool) -> Tree:
    if method == "auto":
        return _batch_detector(old, held_out)
    learned = old["learned"]
    fitted = old["fit"]
    if method is not None:  # A user's own method keeps its dicts.
        learned = None if learned is None else parts.node_inputs(learned)
        fitted = _encoder_fit(fitted, method)
    return {"learned": learned, "fitted": fitted, "calibration_scores": old["calibration"]}


def _batch_detector(old: Tree, held_out: bool) -> Tree:
    calibration = old["calibration"]
    return {
        "fitted": _auto_fit(old["fit"], old["learned"]),
        "calibration": parts.packed_graphs(calibration) if isinstance(calibration, dict) else calibration,
        "counts": old["counts"],
        "held_out": held_out,
    }


def _auto_fit(old: Tree, learned: Tree) -> Tree:
    points = fields(old["points"], "dense", "summary", "signatures")
    points["rare"] = parts.sparse_matrix(old["points"], PATTERN_COLUMNS)
    soft_maximum = {"smallest_variance_left": 0.01, "handicaps": [0.0, 1.5, 2.0], "sharpness": 2}
    return {
        "space": _embedding_space(learned) if "axes" in learned else _graph_space(learned),
        "known": {"points": points, "shape_distances": old["shapes"], "ridge": 0.1, "log_offsets": [1.0, 0.05, 1.0]},
        "known_rows": old["known_rows"],
        "remoteness": fields(old, "mean", "deviation", "shares") | soft_maximum,
        "contrast_settings": dict(CONTRAST_SETTINGS),
        "distance_weight": 0.3,
    }


def _embedding_space(old: Tree) -> Tree:
    return fields(old, "mean", "axes") | {"grid": GRID, "shape_scaling": parts.z_scores(old["summary"])}


def _graph_space(old: Tree) -> Tree:
    attributes = old["attributes"]
    fourier_sums = []
    if attributes["scale"]:
        fourier_sums = [_fourier_sums(attributes, part) for part in ("nodes", "edges")]
    return {
        "attributes": parts.attributes(attributes),
        "depth": 2,
        "common_patterns": old["common"],
        "fourier_sums": fourier_sums,
        "fourier_weight": 32,
        "grid": GRID,
        "shape_scaling": parts.z_scores(old["summary"]),
    }


def _fourier_sums(attributes: Tree, part: str) -> Tree:
    """Frequencies were drawn on first use, so a guard whose known graphs had no edges saved none for them."""
    sharpness = 2
    if "frequencies" in attributes["waves"][f"{part} {sharpness}"]:
        return parts.fourier_sums(attributes, part, sharpness)
    columns = 2 * len(attributes["scale"]["mean"])
    frequencies = np.random.default_rng(0).standard_normal((columns, 128), np.float32)
    return {"part": part, "sharpness": sharpness, "fourier": {"frequencies": frequencies}}


def _encoder_fit(old: Tree, method: str) -> Tree:
    encoder = {"weights": old["encoder"], "class_count": old["classes"]} if "encoder" in old else None
    fit = {"encoder": encoder, "scorer": _scorer(old["scorer"])}
    if method == "aagod":
        fit["amplifier"] = old["amplifier"]
    return fit


def _scorer(old: Tree) -> Tree:
    if "whitening" in old:
        return parts.mahalanobis(old)
    return fields(old, "centre", "neighbours", "offset", "radius", "density") | {"references": old["points"]}
