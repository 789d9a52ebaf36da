"""Between typed state and a tree of dicts, lists, JSON values and arrays.

State is made of frozen dataclasses. Their annotations say how to read them back, so a file names no class and can
make no code run. A field that is missing, unexpected or of the wrong type is refused.
"""

import dataclasses
from collections.abc import Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from scipy import sparse

from graphken.arrays import ArrayKind, Integers

Tree = Any
TypeArguments = Mapping[Any, Any]  # what each type variable of a generic dataclass stands for

# JSON does not tell 1.0 from 1.
SCALARS: dict[Any, set[type]] = {NoneType: {NoneType}, bool: {bool}, int: {int}, float: {int, float}, str: {str}}


class StateError(Exception):
    """Saved state is not what its type says. A dataclass raises this when its fields disagree."""


@dataclasses.dataclass(frozen=True, eq=False)
class _SparseParts:
    data: np.ndarray
    indices: Integers
    indptr: Integers
    shape: list[int]


def holds_only_scalars(values: list[Any]) -> bool:
    return set(map(type, values)) <= SCALARS.keys()


def to_tree(state: Any) -> Tree:
    if isinstance(state, sparse.csr_array):
        state = _SparseParts(state.data, state.indices, state.indptr, list(state.shape))
    if dataclasses.is_dataclass(state):
        return {field.name: to_tree(getattr(state, field.name)) for field in dataclasses.fields(state) if field.init}
    if isinstance(state, dict):
        return {name: to_tree(value) for name, value in state.items()}
    if isinstance(state, list) and holds_only_scalars(state):  # There may be millions of ids.
        return state
    if isinstance(state, list | tuple):
        return [to_tree(value) for value in state]
    if isinstance(state, np.generic):
        return state.item()
    return state


def from_tree(tree: Tree, hint: Any) -> Any:
    """The state of type `hint` that `to_tree` made this tree from. `Any` takes a tree as it is."""
    return _decoded(tree, hint, {}, "state")


def _decoded(tree: Tree, hint: Any, arguments: TypeArguments, place: str) -> Any:
    if isinstance(hint, TypeVar):
        return _decoded(tree, arguments[hint], {}, place)
    if hint is Any:
        return to_tree(tree)
    origin = get_origin(hint) or hint
    parts = get_args(hint)
    if origin is Annotated:
        return _annotated(tree, parts, arguments, place)
    if origin in (Union, UnionType):
        return _decoded(tree, _alternative(tree, parts, arguments, place), arguments, place)
    if origin is Literal:
        _require(type(tree) in SCALARS and tree in parts, place, f"one of {parts}")
        return tree
    if origin in SCALARS:
        _require(type(tree) in SCALARS[origin], place, f"of type {origin.__name__}")
        return tree
    if origin is np.ndarray:
        _require(isinstance(tree, np.ndarray), place, "an array")
        return tree
    if origin is sparse.csr_array:
        return _sparse(_decoded(tree, _SparseParts, {}, place), place)
    if origin is list:
        return _list(tree, parts[0], arguments, place)
    if origin is dict:
        _require(isinstance(tree, dict), place, "a mapping")
        return {name: _decoded(value, parts[1], arguments, f"{place}.{name}") for name, value in tree.items()}
    if dataclasses.is_dataclass(origin):
        given = [arguments.get(part, part) for part in parts]
        return _dataclass(tree, origin, dict(zip(getattr(origin, "__parameters__", ()), given, strict=True)), place)
    raise TypeError(f"{place} is declared as {hint}, which cannot be saved")


def _require(condition: bool, place: str, wanted: str) -> None:
    if not condition:
        raise StateError(f"{place} is not {wanted}")


def _annotated(tree: Tree, parts: tuple[Any, ...], arguments: TypeArguments, place: str) -> Any:
    hint, kind, *_ = parts
    value = _decoded(tree, hint, arguments, place)
    if isinstance(kind, ArrayKind):
        _require(value.ndim == kind.dimensions, place, f"an array of {kind.dimensions} dimensions")
        _require(value.dtype.kind in kind.dtype_kinds, place, "an array of the right kind of number")
    return value


def _alternative(tree: Tree, hints: tuple[Any, ...], arguments: TypeArguments, place: str) -> Any:
    """The member of a union that a tree is. Dataclasses are told apart by the names of their fields."""
    if tree is None and NoneType in hints:
        return NoneType
    hints = tuple(arguments.get(hint, hint) for hint in hints if hint is not NoneType)
    if len(hints) == 1:
        return hints[0]
    matching = [hint for hint in hints if _could_be(tree, hint)]
    if len(matching) > 1:
        raise TypeError(f"{place} is declared as a union whose members cannot be told apart: {matching}")
    _require(bool(matching), place, "of any of its types")
    return matching[0]


def _could_be(tree: Tree, hint: Any) -> bool:
    origin = get_origin(hint) or hint
    if origin is Annotated:
        return _could_be(tree, get_args(hint)[0])
    if dataclasses.is_dataclass(origin):
        return isinstance(tree, dict) and tree.keys() == _field_types(origin).keys()  # type: ignore[arg-type]
    return type(tree) is origin if origin in SCALARS else isinstance(tree, origin)


def _list(tree: Tree, hint: Any, arguments: TypeArguments, place: str) -> list[Any]:
    _require(isinstance(tree, list), place, "a list")
    # Lists of ids are too long to decode item by item.
    allowed = set().union(*(SCALARS.get(member, ()) for member in _members(hint)))
    if set(map(type, tree)) <= allowed:
        return tree
    return [_decoded(value, hint, arguments, f"{place}[{number}]") for number, value in enumerate(tree)]


def _members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _dataclass(tree: Tree, cls: Any, arguments: TypeArguments, place: str) -> Any:
    _require(isinstance(tree, dict), place, "a mapping")
    hints = _field_types(cls)
    if missing := hints.keys() - tree.keys():
        raise StateError(f"{place} lacks {min(missing)!r}")
    if unexpected := tree.keys() - hints.keys():
        raise StateError(f"{place} has the unexpected field {min(unexpected)!r}")
    return cls(**{name: _decoded(tree[name], hint, arguments, f"{place}.{name}") for name, hint in hints.items()})


@cache
def _field_types(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def _sparse(parts: _SparseParts, place: str) -> sparse.csr_array:
    """SciPy's compiled code trusts the indices, so they are checked in full."""
    try:
        matrix = sparse.csr_array((parts.data, parts.indices, parts.indptr), tuple(parts.shape))
        matrix.check_format()
    except (TypeError, ValueError) as error:
        raise StateError(f"{place} is not a sparse matrix") from error
    return matrix
