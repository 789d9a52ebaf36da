"""What a guard saves of a user's model. Reading it does not import torch."""

from dataclasses import astuple, dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Tap:
    """A tensor that passes in or out of a module, on one of its calls."""

    module: str
    side: Literal["input", "output"]
    call: int


@dataclass(frozen=True)
class Taps:
    """Where the embeddings pass."""

    nodes: Tap | None
    graphs: Tap

    def for_summary(self) -> dict[str, Any]:
        nodes = None if self.nodes is None else list(astuple(self.nodes))
        return {"node_module": nodes, "graph_module": list(astuple(self.graphs))}


@dataclass(frozen=True)
class ModelRecord:
    digest: str  # of its weights
    taps: Taps
