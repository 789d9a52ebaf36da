"""What a guard is given: graphs, graphs that a user's model can run on, or ready embeddings."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphken.core.graph_set import GraphSet
from graphken.core.labels import Labels
from graphken.core.packed import PackedGraphs, like, pack
from graphken.errors import InputError
from graphken.features.graphs.subtrees import row_hashes, signatures
from graphken.io.many_graphs.graph_lists import EDGE_FEATURES, NODE_FEATURES, items_of
from graphken.io.many_graphs.reading import as_graph_set
from graphken.io.objects import array_of, is_pyg

ACCOUNTED = {*NODE_FEATURES, *EDGE_FEATURES, "edge_index", "adj_t", "y", "id", "idx"}


class Given(NamedTuple):
    """`items` and `for_model` hold the readable rows of `listing`."""

    listing: GraphSet
    items: PackedGraphs | np.ndarray
    for_model: list[Any] | None = None

    def taken(self, rows: np.ndarray) -> "Given":
        """Some of the items, with the listing of them all."""
        items = self.items.take(rows) if isinstance(self.items, PackedGraphs) else self.items[rows]
        return Given(self.listing, items, self.for_model and [self.for_model[row] for row in rows])

    def signatures(self, model_flags: bool, of_items: np.ndarray | None = None) -> np.ndarray:
        """Equal for copies. A model may read attributes that our features leave out, so if it flags they count."""
        found = signatures_of(self.items) if of_items is None else of_items
        if not (model_flags and self.for_model):
            return found
        return found + np.array(list(map(_rest, self.for_model)), np.uint64)


def _rest(graph: Any) -> int:
    """A checksum of a PyG graph's other tensors, whatever the order of its nodes."""
    tensors = (value for name, value in sorted(graph.items()) if name not in ACCOUNTED and hasattr(value, "detach"))
    return zlib.crc32(b"".join(np.sort(array_of(tensor), axis=None).tobytes() for tensor in tensors))


def given(data: Any, labels: Any, with_model: bool, from_smiles: Callable[[str], Any] | None) -> Given:
    if getattr(data, "ndim", 0) == 2 and not isinstance(data, pd.DataFrame):
        if with_model:
            raise InputError("A guard with a model takes graphs. Pass ready embeddings to a Guard() without one.")
        return _embeddings(data)
    if with_model and not isinstance(data, GraphSet | pd.DataFrame | str) and not hasattr(data, "__fspath__"):
        data = data if isinstance(data, pd.Series) else items_of(data)
        if all(map(is_pyg, data)):
            listing = as_graph_set(data, False)
            return Given(listing, listing.packed, data)
    listing = as_graph_set(data, labels)
    if not with_model:
        return Given(listing, listing.readable_graphs())
    if listing.smiles is None or from_smiles is None:
        raise InputError(
            "A model runs on its own features, not ours. Pass a list or dataset of its PyG graphs, or pass "
            "molecules together with your function from a SMILES to a Data: Guard(model, from_smiles=...)."
        )
    graphs, problems = [], dict(listing.problems)
    for row, text in zip(listing.readable, listing.smiles[listing.readable], strict=True):
        try:
            if not is_pyg(graph := from_smiles(text)):
                raise TypeError(f"it gave {type(graph).__name__}, not a PyG Data")
            graphs.append(graph)
        except Exception as error:
            problems[int(row)] = f"from_smiles failed ({type(error).__name__}: {error})"
    if not graphs:
        raise InputError(f"No molecule could be read: {problems[int(listing.readable[0])]}.")
    listing = replace(listing, problems=problems)
    return Given(listing, listing.readable_graphs(), graphs)


def _embeddings(data: Any) -> Given:
    try:
        values = np.asarray(data.detach().cpu().float() if hasattr(data, "detach") else data, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError("Embeddings must be a dense matrix of numbers, with a row per graph.") from error
    if not values.size or not np.isfinite(values).all():
        raise InputError("Embeddings need at least one row and one column, and no NaN or infinite values.")
    empty = pack(np.zeros(0, int), len(values), np.zeros((2, 0), int), pd.DataFrame(), pd.DataFrame())
    return Given(GraphSet(pd.Series(range(len(values))), empty, Labels.none(len(values))), values)


def layout_of(items: PackedGraphs | np.ndarray) -> Any:
    return items.shape[1] if isinstance(items, np.ndarray) else items.names


def matched(new: Given, layout: Any) -> Given:
    """The same, checked against the known items' features."""
    if isinstance(new.items, PackedGraphs) and isinstance(layout, dict):
        return new._replace(items=like(new.items, layout))
    if layout_of(new.items) != layout:
        wanted = "graphs" if isinstance(layout, dict) else f"embeddings of {layout} columns"
        raise InputError(f"This guard was fitted on {wanted}, so pass the new items as {wanted} too.")
    return new


def signatures_of(items: PackedGraphs | np.ndarray) -> np.ndarray:
    return row_hashes(items) if isinstance(items, np.ndarray) else signatures(items)
