"""The methods that train a network. Each function gives what `prepare` learned, and the folds' fits."""

from graphken.persistence.codec import StateError, Tree
from graphken.persistence.migrations.from_format_1 import parts

PLAIN_BACKBONES = ("mlp", "gcn", "sage", "gat", "gatv2")


def node_network(old: Tree, method: str, settings: Tree) -> tuple[Tree, list[Tree]]:
    if method in ("scr", "scr-m"):
        return _reductions(old["learned"]), [_scr(fit, settings or {}) for fit in old["fits"]]
    if method == "oodgat":
        return None, [_oodgat(fit) for fit in old["fits"]]
    if method == "supergat":
        return None, [_supergat(fit) for fit in old["fits"]]
    if method in PLAIN_BACKBONES:
        return None, [_plain(fit) for fit in old["fits"]]
    raise StateError(f"there is no method called {method!r}")


def graph_network(old: Tree, method: str, settings: Tree) -> tuple[Tree, list[Tree]]:
    return parts.node_inputs(old["learned"]), [_plain(fit) for fit in old["fits"]]


def _network(old: Tree) -> Tree:
    return {"weights": old["weights"], "class_count": old["classes"]}


def _plain(old: Tree) -> Tree:
    return _network(old) | {"mahalanobis": parts.mahalanobis(old["spread"])}


def _oodgat(old: Tree) -> Tree:
    return _network(old) | parts.fields(old["chosen"], "epochs")


def _supergat(old: Tree) -> Tree:
    chosen = parts.fields(old["chosen"], "form", "average_degree", "estimated_homophily")
    return _network(old) | chosen | {"gnnsafe_steps": 2, "gnnsafe_keep": 0.5}


def _reductions(old: Tree) -> Tree:
    """A block that was taken as it is had an empty dict."""
    return {"by_block": {name: parts.reduction(block) if block else None for name, block in old.items()}}


def _scr(old: Tree, settings: Tree) -> Tree:
    networks = {
        "rows": old["rows"],
        "classes": old["labels"],
        "class_count": old["classes"],
        "stages": old["stages"],
        "warm": old["warm"],
        "heads": 4,
        "smoothing": _correct_and_smooth(settings),
    }
    return {
        "networks": networks,
        "centring": parts.centring(old),
        "class_means": parts.fields(old, "means"),
        "weighted_sum": parts.weighted_sum(["entropy", "class means"], old["score_weights"]),
    }


def _correct_and_smooth(settings: Tree) -> Tree:
    """A setting is saved as it was given, which on the command line is text."""
    try:
        correct = float(settings.get("correct", 0))
        smooth = float(settings.get("smooth", 0))
    except (TypeError, ValueError) as error:
        raise StateError("the settings correct and smooth are not numbers") from error
    if not correct and not smooth:
        return None
    return {"correct": correct, "smooth": smooth, "steps": 50, "error_scale": 20}
