"""Many graphs as the user brought them: their structure, ids and labels, and how they were read."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphken.core.cells import as_text
from graphken.core.labels import Labels
from graphken.core.packed import PackedGraphs
from graphken.errors import InputError


@dataclass(frozen=True, eq=False)
class GraphSet:
    """Many graphs or molecules with their labels. Make one with `read_graphs`.

    An unreadable molecule keeps its place, as a graph without nodes.

    Parameters
    ----------
    ids : pandas.Series
        Each graph's id, as the user typed it.
    packed : PackedGraphs
        The nodes, edges and features of all graphs.
    labels : Labels
        The classes, and each graph's class where it is given.
    problems : dict of int to str, optional
        By row, why a molecule could not be read.
    smiles : pandas.Series, optional
        Each molecule's SMILES. Other graphs have none.
    roles : dict, optional
        For each table, what its columns were taken for.
    facts : dict of str to int, optional
        Counts of what reading changed, such as the salts reduced to their parent.
    texts : dict of int to str, optional
        The words behind the codes of the nodes' kinds.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> graphs = gk.read_graphs([nx.cycle_graph(4), nx.path_graph(3)], labels=["ring", None])
    >>> len(graphs)
    2
    >>> graphs.labels.given.tolist()
    ['ring', None]
    >>> graphs.account()["graphs"]["edges"]
    6
    """

    ids: pd.Series
    packed: PackedGraphs
    labels: Labels
    problems: dict[int, str] = field(default_factory=dict)
    smiles: pd.Series | None = None
    roles: dict[str, dict[str, str]] = field(default_factory=dict)
    facts: dict[str, int] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def keys(self) -> pa.Array:
        """The ids as text."""
        return as_text(self.ids)

    @property
    def readable(self) -> np.ndarray:
        """The rows of the graphs that could be read."""
        return np.delete(np.arange(len(self)), list(self.problems))

    @property
    def noun(self) -> str:
        """What messages call an item."""
        return "graph" if self.smiles is None else "molecule"

    @property
    def salts_kept(self) -> bool | None:
        """None unless these are molecules."""
        return None if self.smiles is None else "salts_reduced" not in self.facts

    def check_salts(self, kept: bool | None) -> None:
        """Refuse molecules whose salts were not treated as the known ones' were. `kept` is their `salts_kept`."""
        if {self.salts_kept, kept} == {True, False}:
            raise InputError(
                f"The known molecules were read {'with' if kept else 'without'} --keep-salts. Read these alike."
            )

    def readable_graphs(self) -> PackedGraphs:
        """The graphs of the `readable` rows."""
        return self.packed.take(self.readable) if self.problems else self.packed

    def account(self) -> dict[str, Any]:
        """How the input was read, for the summary."""
        counts = {
            "nodes": int(self.packed.starts[-1]),
            "edges": self.packed.adjacency.nnz // 2,
            "empty": int((self.packed.sizes == 0).sum()) - len(self.problems),
            "unreadable": len(self.problems),
        }
        return {"columns": self.roles, "graphs": counts | self.facts}

    def notes(self) -> list[str]:
        """What the user should know about how the input was read."""
        notes = list(self.labels.notes)
        if self.problems:
            row, reason = next(iter(self.problems.items()))
            notes.append(
                f"{len(self.problems):,} of {len(self):,} molecules could not be read and were left out, such as "
                f"{self.keys[row].as_py()!r}: {reason}."
            )
        if salts := self.facts.get("salts_reduced"):
            notes.append(f"Salts or mixtures reduced to their parent: {salts:,}. --keep-salts keeps them whole.")
        return notes

    def __repr__(self) -> str:
        return f"GraphSet({len(self):,} {self.noun}s, {self.packed.starts[-1]:,} nodes, {self.labels.describe()})"
