"""A user's own method, whose optional parts are looked for here and nowhere else."""

from collections.abc import Callable
from typing import Any

import numpy as np

from graphken.core.method import BaseMethod, Output, TrainingLabels, settings_of


class UsersMethod(BaseMethod[Any, Any]):
    learned_type = Any
    fit_type = Any

    def __init__(self, method: Any) -> None:
        self.method = method
        self.learns_from_pool = getattr(method, "learns_from_pool", False)
        self.takes_one_class = getattr(method, "takes_one_class", False)
        self.takes_types = getattr(method, "takes_types", False)
        self.applies_in_threads = getattr(method, "applies_in_threads", False)
        self.scores_edges = hasattr(method, "score_edges")

    def prepare(self, data: Any, learned: Any = None) -> Any:
        return self.method.prepare(data) if learned is None else self.method.prepare(data, learned)

    def fit(self, prepared: Any, training_labels: TrainingLabels, rng: np.random.Generator) -> Any:
        return self.method.fit(prepared, training_labels, rng)

    def apply(self, state: Any, prepared: Any, rows: np.ndarray) -> Output:
        return Output(*self.method.apply(state, prepared, rows))

    def learned_in(self, prepared: Any) -> Any:
        return getattr(prepared, "learned", None)

    def chosen(self, state: Any) -> dict[str, Any] | None:
        return state.get("chosen")

    def renumbered(self, state: Any, new_rows: Callable[[np.ndarray], np.ndarray]) -> Any:
        return state | {"rows": new_rows(state["rows"])} if "rows" in state else state

    def fits_in_threads(self, prepared: Any) -> bool:
        return hasattr(self.method, "fits_in_threads") and self.method.fits_in_threads(prepared)

    def bytes_per_node(self, features: int, subsets: int) -> int:
        return self.method.bytes_per_node(features, subsets) if hasattr(self.method, "bytes_per_node") else 0

    def score_edges(self, state: Any, prepared: Any, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self.method.score_edges(state, prepared, sources, targets)

    def settings(self) -> dict[str, Any]:
        return settings_of(self.method)
