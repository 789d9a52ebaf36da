"""Open a saved model of any job."""

from os import PathLike
from typing import Any

from graphken.errors import InputError
from graphken.estimators.graph_classifier import GraphClassifier
from graphken.estimators.guard import Guard
from graphken.estimators.node_classifier import NodeClassifier
from graphken.persistence import model_file

ESTIMATORS = {estimator.job: estimator for estimator in (NodeClassifier, GraphClassifier, Guard)}


def load(path: str | PathLike[str], **parameters: Any) -> Any:
    """Open a saved `NodeClassifier`, `GraphClassifier` or `Guard`.

    A file holds no code, so pass again whatever was an object of your own: `method`, or a guard's `model`,
    `from_smiles` and `call`.
    """
    state = model_file.read(path)
    try:
        estimator = ESTIMATORS[state.pop("job")]
        model = estimator(**state.pop("parameters")).set_params(**dict.fromkeys(estimator.not_saved))
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model file.") from error
    if model.set_params(**parameters).method is None:
        raise InputError(f"{path} was fitted with a method object. Pass it again: load(path, method=...).")
    try:
        model._restore(state)
        model._from_file = state
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged model file.") from error
    return model
