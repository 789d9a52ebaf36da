"""What the three estimators share: scikit-learn's parameters, checks, and the model file."""

import inspect
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

from graphken.calibrate.promise import Promise
from graphken.core.method import BaseMethod, Method
from graphken.errors import InputError
from graphken.methods.settings import NamedMethods, configured
from graphken.persistence import model_file
from graphken.persistence.codec import StateError, Tree, from_tree, to_tree
from graphken.results.output import write_files
from graphken.results.result import Result
from graphken.runtime import devices
from graphken.runtime.context import RunContext

Job = Literal["nodes", "graphs", "screen"]
Model = TypeVar("Model")  # the type of an estimator's learned state

MAPPINGS = ("method_options", "base_rates")  # All other saved parameters are plain values.


@dataclass(frozen=True, eq=False)
class SavedEstimator:
    """The top of a model file. The type of `model` is known only once the parameters have named the method."""

    job: Job
    parameters: dict[str, Any]
    model: Tree

    def __post_init__(self) -> None:
        if not isinstance(self.parameters.get("method", 0), str | None):
            raise StateError("it names no method")
        for name, value in self.parameters.items():
            if not isinstance(value, dict | None if name in MAPPINGS else str | int | float | None):
                raise StateError(f"the parameter {name!r} is of the wrong type")


class Estimator(ABC, Generic[Model]):
    job: ClassVar[Job]
    methods: ClassVar[NamedMethods]
    # Parameters that belong to one machine or are code, and so stay out of the model file.
    not_saved: ClassVar[tuple[str, ...]] = ("device", "threads")
    # Parameters that `predict` follows. A change to any other takes effect at the next `fit`.
    read_by_predict: ClassVar[tuple[str, ...]] = ("false_flags", "fdr", "seed")

    method: str | Method
    method_options: Mapping[str, Any] | None
    false_flags: float | None
    fdr: float | None
    seed: int
    device: str
    threads: int | None

    method_: Any  # the `BaseMethod` that was fitted
    state_: Model
    _fitted_with: dict[str, Any] | None = None  # the parameters at that time

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name.

        Parameters
        ----------
        deep : bool
            Accepted for scikit-learn. No parameter is itself an estimator.
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **changes: Any) -> Self:
        """Change parameters, and return the estimator.

        A fitted model follows a new error rate at once. A new method or new settings wait for the next `fit`.

        Parameters
        ----------
        **changes
            New values for any of the constructor's parameters.

        Examples
        --------
        >>> import graphken as gk
        >>> gk.NodeClassifier().set_params(fdr=0.1).get_params()["fdr"]
        0.1
        """
        changed = type(self)(**self.get_params() | changes)
        vars(self).update(changed.get_params())
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted model, for `graphken.load`. The file holds some of your data, and no code.

        Parameters
        ----------
        path : path
            The file to write, usually with the ending `.safetensors`.
        """
        write_files(Path(path).parent, {Path(path).name: self.to_bytes()})

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        parameters = self._parameters_at_fitting() | self._read_by_predict()
        self._check_parameters()
        if isinstance(parameters["method"], str):
            parameters["method_options"] = self.method_.settings()
        else:
            parameters |= {"method": None, "method_options": None}
        saved = {
            name: os.fspath(value) if isinstance(value, PathLike) else to_tree(value)
            for name, value in parameters.items()
            if name not in self.not_saved
        }
        return model_file.to_bytes(to_tree(SavedEstimator(self.job, saved, self._state_to_save())))

    @abstractmethod
    def predict(self, data: Any) -> Result: ...

    @abstractmethod
    def _state_type(self, method: Any) -> Any:
        """The type of `state_` when it was fitted with this method."""

    def _read_by_predict(self) -> dict[str, Any]:
        """Those parameters, as a file holds them."""
        return {name: getattr(self, name) for name in self.read_by_predict}

    def _state_to_save(self) -> Model:
        return self.state_

    def _keep(self, method: Any, state: Model) -> None:
        """Become fitted."""
        self.method_ = method
        self.state_ = state
        self._fitted_with = self.get_params()

    def _restore(self, tree: Tree) -> None:
        """Become fitted from the `model` of a file."""
        method = self._checked_method()
        self._keep(method, from_tree(tree, self._state_type(method)))

    def _fitted_state(self) -> Model:
        """The state, for `predict`, whose parameters may have changed since fitting."""
        self._parameters_at_fitting()
        self._check_parameters()
        return self.state_

    def _parameters_at_fitting(self) -> dict[str, Any]:
        if self._fitted_with is None:
            raise InputError("This model is not fitted yet. Call fit first.")
        return self._fitted_with

    def _check_parameters(self) -> None:
        """Those that `predict` reads."""
        self._promise()
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"--seed must be a whole number from 0, not {self.seed!r}.")

    def _checked_method(self) -> BaseMethod[Any, Any]:
        """The method to fit, once all parameters are found sound."""
        self._check_parameters()
        devices.checked(self.device)
        return configured(self.method, self.method_options, self.methods)

    def _promise(self) -> Promise:
        return Promise.of(self.false_flags, self.fdr)

    def _context(self) -> RunContext:
        return RunContext(threads=self.threads, device=self.device)

    def _run_facts(self) -> dict[str, Any]:
        """The fields of a `Summary` that say what was run."""
        method = self._parameters_at_fitting()["method"]
        return {
            "job": self.job,
            "method": method if isinstance(method, str) else type(method).__name__,
            "settings": self.method_.settings(),
            "seed": int(self.seed),
        }
