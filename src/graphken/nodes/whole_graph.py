"""For methods that score all nodes at once: blocks of rows are cut from one pass."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphken.data.encoded import EncodedGraph
from graphken.method import Output, State


@dataclass(eq=False)
class Prepared:
    graph: EncodedGraph
    latest: tuple[tuple[object, State], Output] | None = field(default=None, init=False)


class WholeGraphMethod:
    def apply(self, state: State, prepared: Prepared, rows: np.ndarray) -> Output:
        if prepared.latest is None or prepared.latest[0][0] is not self or prepared.latest[0][1] is not state:
            prepared.latest = (self, state), self.apply_to_all(state, prepared)
        return Output(*(column[rows] for column in prepared.latest[1]))

    def apply_to_all(self, state: State, prepared: Any) -> Output:
        raise NotImplementedError
