"""The rows of a node table that has no edges."""

from dataclasses import dataclass

import numpy as np

from graphken.results.explain.subject import Describer
from graphken.results.explain.traits import Traits


@dataclass(frozen=True, eq=False)
class RowDescriber:
    """They are described as nodes are, but have no neighbours to count or to draw."""

    nodes: Describer

    def traits(self, rows: np.ndarray) -> Traits:
        return self.nodes.traits(rows)

    def neighbours(self, row: int) -> None:
        return None

    def sketch(self, row: int) -> None:
        return None

    def captions(self, rows: np.ndarray) -> list[str]:
        return self.nodes.captions(rows)
