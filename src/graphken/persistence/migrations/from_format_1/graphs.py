"""Models of whole graphs."""

from graphken.persistence.codec import Tree
from graphken.persistence.migrations.from_format_1 import parts
from graphken.persistence.migrations.from_format_1.networks import graph_network


def graph_model(old: Tree, method: str | None, settings: Tree) -> Tree:
    if method in ("auto", "secl") or (method is None and "fits" not in old):  # These learn from the pool.
        learned, fits = None, []
    elif method is None:
        learned, fits = old["learned"], old["fits"]
    else:
        learned, fits = graph_network(old, method, settings)
    return parts.fields(old, "classes", "ids", "salts_kept") | {
        "folds": parts.folds(old["folds"]),
        "graphs": parts.packed_graphs(old["graphs"]),
        "learned": learned,
        "fits": fits,
    }
