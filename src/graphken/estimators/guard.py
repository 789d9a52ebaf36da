"""The estimator that screens new graphs against familiar ones, with or without a model trained on them."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from graphken.core.method import Method
from graphken.errors import InputError
from graphken.estimators.estimator import Estimator
from graphken.estimators.guard_result import result_of
from graphken.estimators.guard_state import GuardState, Screening
from graphken.methods.screen import METHODS, inputs
from graphken.methods.screen.base import ScreenMethod, for_screening
from graphken.methods.screen.detector import detector_type
from graphken.methods.screen.familiar import FEWEST_FOR_USUAL_RATE, Familiar
from graphken.methods.screen.inputs import Given
from graphken.methods.screen.users_model.record import ModelRecord
from graphken.persistence.codec import StateError, Tree, from_tree
from graphken.results.result import Result

if TYPE_CHECKING:
    from graphken.methods.screen.users_model.probe import Probe

FEWEST_KNOWN = 5  # to rank new graphs at all


class Guard(Estimator[GuardState[Any]]):
    """Flag the new graphs that are unlike the known ones, at a chosen error rate.

    Parameters
    ----------
    model : torch.nn.Module, optional
        A trained PyG model of whole graphs, in whose embedding the graphs are compared. It is left as it is.
    method : str or Method
        "auto", "aagod", "mahalanobis" or "lof", or an object of your own.
    one_by_one : bool
        Whether to judge each new graph alone, so that its result does not depend on the others. It finds fewer.
    false_flags : float, optional
        The share of familiar graphs that may be flagged, on average. It is 0.05 unless `fdr` is given.
    fdr : float, optional
        In place of `false_flags`, the share of the flags that may be false. It cannot go with `one_by_one`.
    method_options : mapping, optional
        Changes to the method's settings, by name.
    from_smiles : callable, optional
        Makes the PyG `Data` that `model` takes from a SMILES.
    call : callable, optional
        `call(model, batch)` runs a model whose arguments are not named as the batch's attributes are.
    node_module, graph_module : str, optional
        The names of the modules that give the model's node and graph embeddings, if others are wanted than those
        that the guard finds.
    seed : int
        The seed of all random choices.
    device : str
        Where networks run: "cpu", "cuda", "cuda:N" or "mps".
    threads : int, optional
        The most threads at work at once. By default, as many as there are cores.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> rings = [nx.cycle_graph(size) for size in range(10, 70, 2)]
    >>> result = gk.Guard().fit(rings).predict([nx.cycle_graph(41), nx.complete_graph(12)])
    >>> result.table["prediction"].tolist()
    ['known', 'unknown']
    """

    job = "screen"
    methods = METHODS
    not_saved = (*Estimator.not_saved, "model", "from_smiles", "call")
    read_by_predict = (*Estimator.read_by_predict, "one_by_one")

    _probe: "Probe | None"  # into the model that was fitted

    def __init__(
        self,
        model: Any = None,
        method: str | Method = "auto",
        *,
        one_by_one: bool = False,
        false_flags: float | None = None,
        fdr: float | None = None,
        method_options: Mapping[str, Any] | None = None,
        from_smiles: Callable[[str], Any] | None = None,
        call: Callable[[Any, Any], Any] | None = None,
        node_module: str | None = None,
        graph_module: str | None = None,
        seed: int = 0,
        device: str = "cpu",
        threads: int | None = None,
    ) -> None:
        self.model = model
        self.method = method
        self.one_by_one = one_by_one
        self.false_flags = false_flags
        self.fdr = fdr
        self.method_options = method_options
        self.from_smiles = from_smiles
        self.call = call
        self.node_module = node_module
        self.graph_module = graph_module
        self.seed = seed
        self.device = device
        self.threads = threads

    def fit(self, known: Any, calibration: Any = None) -> Self:
        """Learn what familiar graphs are like, and return the guard.

        Parameters
        ----------
        known : graphs, or array of shape (graphs, columns)
            Anything that `read_graphs` takes or gives, or ready embeddings. With a model, its PyG graphs, or
            molecules if the guard has `from_smiles`.
        calibration : the same, optional
            Further familiar graphs, which the model behind the embeddings was not trained on. Without them, a
            model's scores only rank.

        Examples
        --------
        >>> import numpy as np
        >>> import graphken as gk
        >>> known, held_out = np.random.default_rng(0).standard_normal((2, 100, 8))
        >>> guard = gk.Guard().fit(known, calibration=held_out)
        >>> guard.predict(np.full((1, 8), 5.0)).summary["flagged"]
        1
        """
        method = self._checked_method()
        has_model = self.model is not None
        with self._context().entered():
            given = self._read(known, has_model, labelled=method.needs_labels)
            if len(given.items) < FEWEST_KNOWN:
                raise InputError(
                    f"There are {len(given.items)} known graphs. It takes {FEWEST_KNOWN} to rank, and "
                    f"{FEWEST_FOR_USUAL_RATE} to flag at 5%."
                )
            held_out = None
            if calibration is not None:
                held_out = self._read(calibration, has_model).matched_to(given.layout, given.listing.salts_kept)
            familiar = Familiar.of(given, held_out)
            probe = None if given.for_model is None else self._fit_probe(given.for_model, method)
            state = Screening(method, probe).fit(familiar, np.random.default_rng(self.seed))
        self._probe = probe
        self._keep(method, state)
        return self

    def predict(self, data: Any) -> Result:
        """Judge new graphs. The result has a row for each, with its flag, p-value and nearest known graph.

        Parameters
        ----------
        data : graphs, or array of shape (graphs, columns)
            In any form that `fit` takes, and with the features that the known graphs had.

        Examples
        --------
        >>> import networkx as nx
        >>> import graphken as gk
        >>> guard = gk.Guard().fit([nx.cycle_graph(size) for size in range(10, 40)])
        >>> guard.predict([nx.cycle_graph(12)]).table[["unknown", "p_value", "nearest", "similarity"]]
           unknown  p_value  nearest  similarity
        0    False      1.0        2         1.0
        """
        state = self._fitted_state()
        rng = None if self.one_by_one else np.random.default_rng(self.seed)
        with self._context().entered():
            new = self._read(data, has_model=state.model is not None).matched_to(state.layout, state.salts_kept)
            screened = Screening(self.method_, self._probe).screen(state, new, rng)
            return result_of(state, new, screened, self._promise(), bool(self.one_by_one), self._run_facts())

    def needs_labels(self) -> bool:
        """Whether `fit` will train an encoder on the known graphs' labels.

        Examples
        --------
        >>> import graphken as gk
        >>> gk.Guard().needs_labels()
        False
        >>> gk.Guard(method="aagod", method_options={"encoder": "gin"}).needs_labels()
        True
        """
        return self.model is None and self._checked_method().needs_labels

    def _read(self, data: Any, has_model: bool, labelled: bool = False) -> Given:
        if has_model:
            return inputs.with_model(data, self.from_smiles)
        return inputs.without_model(data, labelled)

    def _fit_probe(self, graphs: list[Any], method: ScreenMethod[Any, Any]) -> "Probe":
        from graphken.methods.screen.users_model.probe import Probe

        probe = Probe.fit(self.model, graphs, self.call, self.node_module, self.graph_module)
        if method.weighs_edges:
            probe.check_takes_edge_weights(graphs)
        return probe

    def _check_parameters(self) -> None:
        if np.ndim(self.one_by_one):
            raise InputError("one_by_one must be True or False.")
        if self.one_by_one and self.fdr is not None:
            raise InputError(
                "--fdr is a promise about a whole batch, so it cannot go with --one-by-one. Use --false-flags."
            )
        super()._check_parameters()

    def _checked_method(self) -> ScreenMethod[Any, Any]:
        return for_screening(super()._checked_method())

    def _state_type(self, method: ScreenMethod[Any, Any]) -> Any:
        return GuardState[detector_type(method)]  # type: ignore[misc]

    def _restore(self, tree: Tree) -> None:
        method = self._checked_method()
        state = from_tree(tree, self._state_type(method))
        if state.by_method is None and not method.compares_with_batch:
            raise StateError("the method's detector is missing")
        self._probe = self._restored_probe(state.model)
        self._keep(method, state)

    def _restored_probe(self, record: ModelRecord | None) -> "Probe | None":
        if record is None:
            if self.model is not None:
                raise InputError("This guard was fitted without a model. Load it without model=.")
            return None
        if self.model is None:
            raise InputError("This guard was fitted with a model. Pass it again: load(path, model=...).")
        from graphken.methods.screen.users_model.probe import Probe

        with self._context().entered():
            return Probe.restored(self.model, self.call, record)
