"""Open a saved model of any job."""

import inspect
from os import PathLike
from typing import Any

from graphken.errors import InputError
from graphken.estimators.estimator import Estimator, SavedEstimator
from graphken.estimators.graph_classifier import GraphClassifier
from graphken.estimators.guard import Guard
from graphken.estimators.node_classifier import NodeClassifier
from graphken.persistence import model_file
from graphken.persistence.codec import StateError, from_tree

ESTIMATORS: dict[str, type[Estimator[Any]]] = {"nodes": NodeClassifier, "graphs": GraphClassifier, "screen": Guard}


def load(path: str | PathLike[str], **parameters: Any) -> Any:
    """Open a saved `NodeClassifier`, `GraphClassifier` or `Guard`, from this release or an earlier one.

    Parameters
    ----------
    path : path
        A file that `save` or the command line wrote.
    **parameters
        Changes to the estimator's parameters. A file holds no code, so pass again whatever was an object of your own:
        `method`, or a guard's `model`, `from_smiles` and `call`.

    Examples
    --------
    >>> import networkx as nx
    >>> import graphken as gk
    >>> graph = nx.barbell_graph(6, 0)
    >>> gk.NodeClassifier().fit(graph, {0: "left", 11: "right"}).save("model.safetensors")
    >>> gk.load("model.safetensors", false_flags=0.1).predict(graph).summary["false_flags"]
    0.1
    """
    try:
        saved = from_tree(model_file.read(path), SavedEstimator)
        estimator = _unfitted(saved).set_params(**parameters)
        if estimator.method is None:
            raise InputError(f"{path} was fitted with a method object. Pass it again: load(path, method=...).")
        _check_same_method(saved.parameters["method"], estimator.method, path)
        estimator._restore(saved.model)
    except StateError as error:
        raise model_file.damaged(path, error) from error
    return estimator


def _unfitted(saved: SavedEstimator) -> Estimator[Any]:
    estimator_type = ESTIMATORS[saved.job]
    if unexpected := saved.parameters.keys() - inspect.signature(estimator_type).parameters.keys():
        raise StateError(f"there is no parameter {min(unexpected)!r}")
    # A file has no say in what belongs to this machine, such as the folder to work in.
    parameters = {name: value for name, value in saved.parameters.items() if name not in estimator_type.not_saved}
    return estimator_type(**parameters)


def _check_same_method(saved: str | None, given: Any, path: str | PathLike[str]) -> None:
    if saved is not None and str(given).lower() != saved.lower():
        raise InputError(f"{path} was fitted with the method {saved!r}. Load it without method=.")
