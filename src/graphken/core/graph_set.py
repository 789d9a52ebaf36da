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
    """Make one with `read_graphs`. An unreadable molecule keeps its place, as a graph without nodes."""

    ids: pd.Series  # as the user typed them
    packed: PackedGraphs
    labels: Labels
    problems: dict[int, str] = field(default_factory=dict)  # by row: why it could not be read
    smiles: pd.Series | None = None
    roles: dict[str, dict[str, str]] = field(default_factory=dict)  # by table: what each column is
    facts: dict[str, int] = field(default_factory=dict)
    texts: dict[int, str] = field(default_factory=dict)  # behind the codes of the nodes' kinds

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def keys(self) -> pa.Array:
        return as_text(self.ids)

    @property
    def readable(self) -> np.ndarray:
        return np.delete(np.arange(len(self)), list(self.problems))

    @property
    def noun(self) -> str:
        return "graph" if self.smiles is None else "molecule"

    @property
    def salts_kept(self) -> bool | None:
        """None unless these are molecules."""
        return None if self.smiles is None else "salts_reduced" not in self.facts

    def check_salts(self, kept: bool | None) -> None:
        if {self.salts_kept, kept} == {True, False}:
            raise InputError(
                f"The known molecules were read {'with' if kept else 'without'} --keep-salts. Read these alike."
            )

    def readable_graphs(self) -> PackedGraphs:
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
        labelled, classes = (self.labels.codes >= 0).sum(), len(self.labels.classes)
        size = f"{len(self):,} {self.noun}s, {self.packed.starts[-1]:,} nodes"
        return f"GraphSet({size}, {labelled:,} labels in {classes} classes)"
