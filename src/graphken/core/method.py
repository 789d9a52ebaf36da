"""The seam between a method and everything that all methods share."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

State = dict[str, Any]
"""What a fit learns. Values are NumPy arrays, JSON values or further states, so that it can be saved."""


class TrainingLabels(NamedTuple):
    """One fold's labels. Every class from 0 to `class_count` - 1 occurs."""

    rows: np.ndarray
    classes: np.ndarray
    class_count: int


class Output(NamedTuple):
    """One row per item. A higher score is more unfamiliar."""

    probabilities: np.ndarray
    score: np.ndarray
    embedding: np.ndarray


@runtime_checkable
class Method(Protocol):
    """A way to classify and score items. The driver makes the folds, the p-values and the flags.

    A node method may also have `score_edges(state, prepared, sources, targets)`, higher for less plausible links.
    These attributes are optional too: `learns_from_pool`, by which a whole-graph method is fitted again in `predict`;
    `takes_types`, for typed graphs; `fits_in_threads(prepared)`, true if several folds may be fitted at once;
    `applies_in_threads`, if `apply` may run on several blocks at once; and `bytes_per_node(features, subsets)`, for the
    check on disk space.
    """

    def prepare(self, data: Any) -> Any:
        """What all folds share. It sees no labels.

        If the result has a `learned` state, such as an SVD basis, that state is saved with the model and
        later passed back as `prepare(data, learned)`.
        """

    def fit(self, prepared: Any, training_labels: TrainingLabels, rng: np.random.Generator) -> State:
        """Learn from one fold's labels.

        Two keys of the state are special. A dict under "chosen" is shown in the summary. Training rows under
        "rows" are renumbered when a saved model meets a graph that has grown.
        """

    def apply(self, state: State, prepared: Any, rows: np.ndarray) -> Output:
        """Classify and score a block of rows."""


def prepared_by(method: Method, data: Any, learned: State | None) -> Any:
    return method.prepare(data, *([] if learned is None else [learned]))
