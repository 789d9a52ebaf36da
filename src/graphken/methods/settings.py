"""Turn a method's name and `--set` values into a method, checking each value against its field's type."""

import dataclasses
import math
import pkgutil
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from graphken.core.method import Method
from graphken.errors import InputError, listing

Count = Annotated[int, 1, math.inf, "a whole number from 1"]
Whole = Annotated[int, 0, math.inf, "a whole number from 0"]
Amount = Annotated[float, 0, math.inf, "a number from 0"]
Share = Annotated[float, 0, 1, "a number from 0 to below 1"]
Positive = Annotated[float, math.ulp(0), math.inf, "a number above 0"]
Portion = Annotated[float, math.ulp(0), math.nextafter(1, 2), "a number above 0, up to 1"]


def configured(method: str | Method, options: Mapping[str, Any] | None, known: Mapping[str, Any]) -> Any:
    if isinstance(method, str):
        if method.lower() not in known:
            raise InputError(f"There is no method {method!r}. Choose from {listing(known, len(known))}.")
        path, preset = known[method.lower()]
        method = pkgutil.resolve_name(path)(**preset)
    if isinstance(method, type) or not isinstance(method, Method):
        raise InputError("method must be a name, or an object with prepare, fit and apply (see graphken.Method).")
    if not options:
        return method
    names = settings_of(method)
    if absent := [key for key in options if key not in names]:
        raise InputError(f"The method has no setting {listing(absent)}. It has: {', '.join(names) or 'none'}.")
    hints = get_type_hints(type(method), include_extras=True)
    changes = {key: _converted(key, value, hints[key]) for key, value in options.items()}
    return dataclasses.replace(method, **changes)  # type: ignore[type-var]


def settings_of(method: Any) -> dict[str, Any]:
    fields = dataclasses.fields(method) if dataclasses.is_dataclass(method) else ()
    return {field.name: getattr(method, field.name) for field in fields if field.init}


def _converted(key: str, value: Any, hint: Any) -> Any:
    text = str(value).strip().lower()
    if hint is bool or get_origin(hint) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(hint) or (True, False)}
        if text not in choices:
            raise InputError(f"The setting {key} must be one of {listing(choices)}, not {value!r}.")
        return choices[text]
    kind, low, high, wanted = (
        get_args(hint) if get_origin(hint) is Annotated else (hint, -math.inf, math.inf, "a number")
    )
    if kind not in (int, float):
        return value
    try:
        if low <= (number := kind(text)) < high:
            return number
    except ValueError:
        pass
    raise InputError(f"The setting {key} must be {wanted}, not {value!r}.")
