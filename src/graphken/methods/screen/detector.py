"""A method fitted on familiar items, together with the familiar items that calibrate it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from graphken.calibrate.folds import checked_output, row_blocks
from graphken.core.labels import Labels
from graphken.core.method import State, TrainingLabels, prepared_by
from graphken.core.packed import PackedGraphs
from graphken.methods.screen.auto import Auto, Compared
from graphken.runtime import progress


@dataclass(frozen=True, eq=False)
class Detector:
    method: Any
    state: State

    @classmethod
    def fit(cls, method: Any, data: Any, labels: Labels | None, calibration: Any, rng: np.random.Generator) -> State:
        """Every item of `data` is familiar. Without labels they are all of one class."""
        prepared, training = method.prepare(data), TrainingLabels(np.arange(len(data)), np.zeros(len(data), int), 1)
        if labels is not None and labels.classes:
            rows = np.flatnonzero(labels.codes >= 0)
            training = TrainingLabels(rows, labels.codes[rows], len(labels.classes))
        state = {"fit": method.fit(prepared, training, rng), "learned": getattr(prepared, "learned", None)}
        if isinstance(method, Auto):  # It scores them again beside each batch, so it keeps the items themselves.
            return state | {
                "calibration": calibration.as_state() if isinstance(calibration, PackedGraphs) else calibration
            }
        return state | {"calibration": np.zeros(0) if calibration is None else cls(method, state).scores(calibration)}

    def prepared(self, data: Any) -> Any:
        return prepared_by(self.method, data, self.state["learned"])

    def scores(self, data: Any) -> np.ndarray:
        prepared, blocks = self.prepared(data), list(row_blocks(len(data)))
        outputs = (self.method.apply(self.state["fit"], prepared, rows) for rows in progress.steps(blocks, "Scoring"))
        return np.concatenate(
            [checked_output(out, len(rows), 1).score for out, rows in zip(outputs, blocks, strict=True)]
        )

    def screen(self, data: Any, rng: np.random.Generator | None) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the calibration items and of the new ones. With `rng`, the default learns from the batch."""
        if not isinstance(self.method, Auto):
            return self.state["calibration"], self.scores(data)
        calibration, compared = self.compare(data, rng)
        return calibration, compared.score

    def compare(self, data: Any, rng: np.random.Generator | None) -> tuple[np.ndarray, Compared]:
        """As `screen`, for the default, which also finds each item's nearest known one."""
        if rng is None:
            return self._one_by_one, self.method.compare(self.state["fit"], self.prepared(data))
        return self.method.compare_batch(
            self.state["fit"], self.calibration, self.state["counts"], self.prepared(data), rng
        )

    @cached_property
    def calibration(self) -> Any:
        kept = self.state["calibration"]
        return self.prepared(kept if isinstance(kept, np.ndarray) else PackedGraphs.from_state(kept))

    @cached_property
    def _one_by_one(self) -> np.ndarray:
        return self.method.compare(self.state["fit"], self.calibration).score
