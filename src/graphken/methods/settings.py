"""Turn a method's name and `--set` values into a method, checking each value against its field's type."""

import dataclasses
import math
import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, get_type_hints

from graphken.core.method import BaseMethod, Method, settings_of
from graphken.core.users_method import UsersMethod
from graphken.errors import InputError, listing


class Range(NamedTuple):
    """The values that a numeric setting may take."""

    lowest: float
    below: float
    in_words: str


ANY_NUMBER = Range(-math.inf, math.inf, "a number")

Count = Annotated[int, Range(1, math.inf, "a whole number from 1")]
Whole = Annotated[int, Range(0, math.inf, "a whole number from 0")]
Amount = Annotated[float, Range(0, math.inf, "a number from 0")]
Share = Annotated[float, Range(0, 1, "a number from 0 to below 1")]
Positive = Annotated[float, Range(math.ulp(0), math.inf, "a number above 0")]
Portion = Annotated[float, Range(math.ulp(0), math.nextafter(1, 2), "a number above 0, up to 1")]

NamedMethods = Mapping[str, tuple[str, Mapping[str, Any]]]
"""By name: the path of the method's class, so that only the one in use is imported, and the settings of that name."""


def configured(method: str | Method, options: Mapping[str, Any] | None, named: NamedMethods) -> BaseMethod[Any, Any]:
    if isinstance(method, str):
        method = _by_name(method, named)
    if isinstance(method, type) or not isinstance(method, Method):
        raise InputError("method must be a name, or an object with prepare, fit and apply (see graphken.Method).")
    if options:
        method = _with_options(method, options)
    return method if isinstance(method, BaseMethod) else UsersMethod(method)


def _by_name(name: str, named: NamedMethods) -> Method:
    if name.lower() not in named:
        raise InputError(f"There is no method {name!r}. Choose from {listing(named, len(named))}.")
    path, settings = named[name.lower()]
    return pkgutil.resolve_name(path)(**settings)


def _with_options(method: Any, options: Mapping[str, Any]) -> Any:
    names = settings_of(method)
    if absent := [name for name in options if name not in names]:
        raise InputError(f"The method has no setting {listing(absent)}. It has: {', '.join(names) or 'none'}.")
    hints = get_type_hints(type(method), include_extras=True)
    changes = {name: _converted(name, value, hints[name]) for name, value in options.items()}
    return dataclasses.replace(method, **changes)


def _converted(name: str, value: Any, hint: Any) -> Any:
    if hint is bool:
        return _choice(name, value, (True, False))
    if get_origin(hint) is Literal:
        return _choice(name, value, get_args(hint))
    allowed = ANY_NUMBER
    if get_origin(hint) is Annotated:
        hint, *notes = get_args(hint)
        allowed = next((note for note in notes if isinstance(note, Range)), ANY_NUMBER)
    return _number(name, value, hint, allowed) if hint in (int, float) else value


def _choice(name: str, value: Any, choices: tuple[Any, ...]) -> Any:
    by_spelling = {str(choice).lower(): choice for choice in choices}
    spelling = str(value).strip().lower()
    if spelling not in by_spelling:
        raise InputError(f"The setting {name} must be one of {listing(by_spelling)}, not {value!r}.")
    return by_spelling[spelling]


def _number(name: str, value: Any, kind: type, allowed: Range) -> Any:
    try:
        number = kind(str(value))
    except ValueError:
        number = math.nan
    if not allowed.lowest <= number < allowed.below:
        raise InputError(f"The setting {name} must be {allowed.in_words}, not {value!r}.")
    return number
