"""What a guard is given: graphs, graphs that a user's model can run on, or ready embeddings."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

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
from graphken.methods.screen.base import Items, rows_of

# The attributes of a PyG graph that our features read, or that do not describe it.
ACCOUNTED_FOR = {*NODE_FEATURES, *EDGE_FEATURES, "edge_index", "adj_t", "y", "id", "idx"}

ItemId = str | int | float | bool
Layout = dict[str, list[str]] | int
"""The names of graphs' features, or the width of embeddings."""


@dataclass(frozen=True, eq=False)
class Given:
    """`items` and `for_model` hold the readable rows of `listing`."""

    listing: GraphSet
    items: Items
    for_model: list[Any] | None = None  # PyG graphs

    @property
    def layout(self) -> Layout:
        return layout_of(self.items)

    def ids(self) -> list[ItemId]:
        """Of the readable rows, as a model file can hold them."""
        ids = self.listing.ids[self.listing.readable].tolist()
        return [id if isinstance(id, ItemId) else str(id) for id in ids]

    def labels(self) -> Labels:
        return self.listing.labels.of(self.listing.readable)

    def taken(self, rows: np.ndarray) -> Self:
        """Some of the items, with the listing of them all."""
        for_model = None if self.for_model is None else [self.for_model[row] for row in rows]
        return replace(self, items=rows_of(self.items, rows), for_model=for_model)

    def matched_to(self, layout: Layout, salts_kept: bool | None) -> Self:
        """The same, checked against how the known items were read, and with their order of columns."""
        items = self.items
        if isinstance(items, PackedGraphs) and isinstance(layout, dict):
            items = like(items, layout)
        elif self.layout != layout:
            wanted = "graphs" if isinstance(layout, dict) else f"embeddings of {layout} columns"
            raise InputError(f"This guard was fitted on {wanted}, so pass the new items as {wanted} too.")
        self.listing.check_salts(salts_kept)
        return replace(self, items=items)

    def signatures(self, model_flags: bool, of_items: np.ndarray | None = None) -> np.ndarray:
        """Equal for copies. A model may read attributes that our features leave out, so if it flags they count.

        Pass the signatures `of_items` if they are at hand.
        """
        if of_items is None:
            of_items = row_hashes(self.items) if isinstance(self.items, np.ndarray) else signatures(self.items)
        if not model_flags or self.for_model is None:
            return of_items
        return of_items + np.array([_checksum_of_other_tensors(graph) for graph in self.for_model], np.uint64)


def layout_of(items: Items) -> Layout:
    return items.shape[1] if isinstance(items, np.ndarray) else items.names


def _checksum_of_other_tensors(graph: Any) -> int:
    """It does not depend on the order of the PyG graph's nodes."""
    others = (value for name, value in sorted(graph.items()) if name not in ACCOUNTED_FOR)
    arrays = (array_of(value) for value in others if hasattr(value, "detach"))
    return zlib.crc32(b"".join(np.sort(array, axis=None).tobytes() for array in arrays))


def without_model(data: Any, labelled: bool) -> Given:
    if _is_matrix(data):
        return _embeddings(data)
    listing = as_graph_set(data, None if labelled else False)
    return Given(listing, listing.readable_graphs())


def with_model(data: Any, from_smiles: Callable[[str], Any] | None) -> Given:
    if _is_matrix(data):
        raise InputError("A guard with a model takes graphs. Pass ready embeddings to a Guard() without one.")
    if not isinstance(data, GraphSet | pd.DataFrame | str | PathLike):
        data = data if isinstance(data, pd.Series) else items_of(data)
        if all(map(is_pyg, data)):
            listing = as_graph_set(data, False)
            return Given(listing, listing.packed, list(data))
    listing = as_graph_set(data, False)
    if listing.smiles is None or from_smiles is None:
        raise InputError(
            "A model runs on its own features, not ours. Pass a list or dataset of its PyG graphs, or pass "
            "molecules together with your function from a SMILES to a Data: Guard(model, from_smiles=...)."
        )
    return _molecules(listing, listing.smiles, from_smiles)


def _is_matrix(data: Any) -> bool:
    return getattr(data, "ndim", 0) == 2 and not isinstance(data, pd.DataFrame)


def _molecules(listing: GraphSet, smiles: pd.Series, from_smiles: Callable[[str], Any]) -> Given:
    """A molecule on which the user's function fails counts as unreadable."""
    graphs = []
    problems = dict(listing.problems)
    for row, text in zip(listing.readable, smiles[listing.readable], strict=True):
        try:
            graph = from_smiles(text)
            if not is_pyg(graph):
                raise TypeError(f"it gave {type(graph).__name__}, not a PyG Data")
            graphs.append(graph)
        except Exception as error:
            problems[int(row)] = f"from_smiles failed ({type(error).__name__}: {error})"
    if not graphs:
        raise InputError(f"No molecule could be read: {problems[int(listing.readable[0])]}.")
    listing = replace(listing, problems=problems)
    return Given(listing, listing.readable_graphs(), graphs)


def _embeddings(data: Any) -> Given:
    """They are listed as graphs without nodes."""
    try:
        values = np.asarray(data.detach().cpu().float() if hasattr(data, "detach") else data, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError("Embeddings must be a dense matrix of numbers, with a row per graph.") from error
    if not values.size or not np.isfinite(values).all():
        raise InputError("Embeddings need at least one row and one column, and no NaN or infinite values.")
    empty = pack(np.zeros(0, int), len(values), np.zeros((2, 0), int), pd.DataFrame(), pd.DataFrame())
    return Given(GraphSet(pd.Series(range(len(values))), empty, Labels.none(len(values))), values)
