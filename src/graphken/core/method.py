"""The seam between a method and everything that all methods share."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

Learned = TypeVar("Learned")  # what `prepare` learns without labels
Fit = TypeVar("Fit")  # what `fit` learns from one fold's labels


class TrainingLabels(NamedTuple):
    """The labels that one fold's fit may see.

    Parameters
    ----------
    rows : array of int
        The labelled items' rows in the prepared data.
    classes : array of int
        The class of each. Every class from 0 to `class_count` - 1 occurs.
    class_count : int
        The number of known classes.

    Examples
    --------
    >>> import numpy as np
    >>> import graphken as gk
    >>> rows, classes, class_count = gk.TrainingLabels(np.array([3, 8, 9]), np.array([0, 1, 1]), 2)
    >>> rows[classes == 1]
    array([8, 9])
    """

    rows: np.ndarray
    classes: np.ndarray
    class_count: int


class Output(NamedTuple):
    """What a method says about a block of items, with a row for each.

    Parameters
    ----------
    probabilities : array of shape (items, classes)
        The probability of each known class.
    score : array of shape (items,)
        Higher for a more unfamiliar item, on any scale.
    embedding : array of shape (items, columns)
        The points by which flagged items are grouped and drawn.

    Examples
    --------
    >>> import numpy as np
    >>> import graphken as gk
    >>> probabilities = np.array([[0.75, 0.25], [0.5, 0.5]])
    >>> gk.Output(probabilities, 1 - probabilities.max(axis=1), embedding=probabilities).score
    array([0.25, 0.5 ])
    """

    probabilities: np.ndarray
    score: np.ndarray
    embedding: np.ndarray


@runtime_checkable
class Method(Protocol):
    """A way to classify and score items, in three steps. Folds, p-values, flags and saving come with it.

    These members are optional.

    - `score_edges(state, prepared, sources, targets)` scores a node graph's edges, higher for less plausible ones.
    - `learns_from_pool`, if true, has the method fitted again in `predict`.
    - `takes_one_class`, if true, lets labels that are all of one class reach the method.
    - `takes_types`, if true, lets typed graphs reach the method.
    - `fits_in_threads(prepared)` says whether several folds may be fitted at once.
    - `applies_in_threads`, if true, lets `apply` run on several blocks at once.
    - `bytes_per_node(features, subsets)` estimates the method's large arrays, for the check on disk space.

    Examples
    --------
    >>> import networkx as nx
    >>> import numpy as np
    >>> from scipy.special import softmax
    >>> import graphken as gk
    >>> class NearestMean:
    ...     def prepare(self, data):
    ...         return data.adjacency.toarray()
    ...
    ...     def fit(self, prepared, training_labels, rng):
    ...         rows, classes, count = training_labels
    ...         return {"means": np.array([prepared[rows[classes == c]].mean(axis=0) for c in range(count)])}
    ...
    ...     def apply(self, state, prepared, rows):
    ...         similarity = prepared[rows] @ state["means"].T
    ...         return gk.Output(softmax(similarity, axis=1), -similarity.max(axis=1), similarity)
    >>> labels = {0: "left", 1: "left", 10: "right", 11: "right"}
    >>> result = gk.NodeClassifier(NearestMean()).fit_predict(nx.barbell_graph(6, 0), labels)
    >>> result.table["prediction"][[2, 9]].tolist()
    ['left', 'right']
    """

    def prepare(self, data: Any) -> Any:
        """Work out what all folds share, from an `EncodedGraph` or `PackedGraphs`. It sees no labels.

        If the result has an attribute `learned`, such as a dict with an SVD basis, that is saved with the model and
        later passed back as `prepare(data, learned)`.
        """

    def fit(self, prepared: Any, training_labels: TrainingLabels, rng: np.random.Generator) -> Any:
        """Learn from one fold's labels, and return a dict of NumPy arrays, JSON values and further such dicts.

        Two keys are special. A dict under "chosen" is shown in the summary. Training rows under "rows" are
        renumbered when a saved model meets a graph that has grown.
        """

    def apply(self, state: Any, prepared: Any, rows: np.ndarray) -> Output:
        """Classify and score a block of rows, with a `state` that `fit` returned."""


class BaseMethod(ABC, Generic[Learned, Fit]):
    """A `Method` with every optional part declared, so that callers ask and never probe.

    Our methods are frozen dataclasses of settings on this base. A user's object is wrapped in `UsersMethod`.
    """

    # The types by which a saved model is read back.
    learned_type: ClassVar[Any] = type(None)
    fit_type: ClassVar[Any]

    learns_from_pool = False
    takes_one_class = False
    takes_types = False
    applies_in_threads = False
    scores_edges = False

    @abstractmethod
    def prepare(self, data: Any, learned: Learned | None = None) -> Any:
        """Without `learned`, whatever needs no labels is learned from this data."""

    @abstractmethod
    def fit(self, prepared: Any, training_labels: TrainingLabels, rng: np.random.Generator) -> Fit: ...

    @abstractmethod
    def apply(self, state: Fit, prepared: Any, rows: np.ndarray) -> Output: ...

    def learned_in(self, prepared: Any) -> Learned | None:
        """What `prepare` must be given to treat later data alike."""
        return None

    def chosen(self, state: Fit) -> dict[str, Any] | None:
        """What a fit decided, for the summary."""
        return None

    def renumbered(self, state: Fit, new_rows: Callable[[np.ndarray], np.ndarray]) -> Fit:
        """The same fit, for data in which its training labels have moved from `rows` to `new_rows(rows)`."""
        return state

    def fits_in_threads(self, prepared: Any) -> bool:
        return False

    def bytes_per_node(self, features: int, subsets: int) -> int:
        return 0

    def score_edges(self, state: Fit, prepared: Any, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Higher for a less plausible edge. It is called only if `scores_edges` is true."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        return settings_of(self)


def settings_of(method: Any) -> dict[str, Any]:
    fields = dataclasses.fields(method) if dataclasses.is_dataclass(method) else ()
    return {field.name: getattr(method, field.name) for field in fields if field.init}
