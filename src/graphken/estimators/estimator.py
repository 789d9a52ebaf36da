"""What the three estimators share: scikit-learn's parameters, checks, and the model file."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from graphken.calibrate.flags import Promise
from graphken.core.method import Method, State
from graphken.errors import InputError
from graphken.methods.settings import configured, settings_of
from graphken.persistence import model_file
from graphken.results.output import write_files
from graphken.results.result import Result
from graphken.runtime import devices, progress, threads


class Estimator:
    job: ClassVar[str]
    methods: ClassVar[Mapping[str, Any]]
    not_saved: ClassVar[tuple[str, ...]] = ("threads",)

    method: str | Method
    method_options: Mapping[str, Any] | None
    false_flags: float | None
    fdr: float | None
    seed: int
    device: str
    threads: int | None
    method_: Any
    state_: State
    _from_file: State | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **changes: Any) -> Self:
        vars(self).update(type(self)(**self.get_params() | changes).get_params())
        return self

    def save(self, path: str | PathLike[str]) -> None:
        write_files(Path(path).parent, {Path(path).name: self.to_bytes()})

    def to_bytes(self) -> bytes:
        """The contents of the model file."""
        state, named = self._fitted(), isinstance(self.method, str)
        own = {"method": self.method if named else None, "method_options": settings_of(self.method_) if named else None}
        parameters = self.get_params() | own | dict.fromkeys(self.not_saved) | {"device": "cpu"}
        return model_file.to_bytes(state | {"job": self.job, "parameters": parameters})

    def predict(self, data: Any) -> Result:
        """Score new data with the fitted model."""
        try:
            return self._predict(self._fitted(), data)
        except (
            ArithmeticError,
            AttributeError,
            LookupError,
            MemoryError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            if isinstance(error, InputError) or self._from_file is not self.state_:
                raise
            reason = f"{type(error).__name__}: {error}"
            raise InputError(
                f"The saved model could not be applied ({reason}). It may be damaged; fit again."
            ) from error

    def _predict(self, state: State, data: Any) -> Result:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        self.method_, self.state_ = self._checked_method(), state

    def _checked_method(self) -> Any:
        """The method, once the parameters are found sound."""
        Promise.of(self.false_flags, self.fdr)
        devices.checked(self.device)
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"--seed must be a whole number from 0, not {self.seed!r}.")
        return configured(self.method, self.method_options, self.methods)

    def _fitted(self) -> State:
        if not hasattr(self, "state_"):
            raise InputError("This model is not fitted yet. Call fit first.")
        return self.state_

    def _method_facts(self) -> dict[str, Any]:
        name = self.method if isinstance(self.method, str) else type(self.method).__name__
        return {"method": name, "settings": settings_of(self.method_), "seed": int(self.seed)}

    @contextmanager
    def _working(self) -> Iterator[None]:
        with threads.limited(self.threads), devices.using(self.device), progress.shown():
            yield
