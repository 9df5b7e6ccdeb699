"""The schema of a dataclass, read from its type hints. `_runtime/saved.py` gives the rules."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from kerceptron._io.model_files.fields import Maybe, OneOf, Pair, Record, Renamed, Several
from kerceptron._io.model_files.schema.parameters import FITTED_KERNEL
from kerceptron._runtime.saved import COUNT, FLAG, NOT_SAVED, NUMBER, TEXT, Axes, Length, Plain, Type, choice
from kerceptron.kernels import Kernel

_SIMPLE: dict[Any, Type] = {bool: FLAG, int: COUNT, float: NUMBER, str: TEXT, Kernel: FITTED_KERNEL}


def record_of(cls: type, **given: Type) -> Record:
    """Return a dataclass's record. `given` has the types of the fields whose hints cannot tell them."""
    hints = get_type_hints(cls, include_extras=True)
    defaults = {field.name: field.default for field in fields(cls) if field.init}
    not_saved = [name for name in defaults if NOT_SAVED in get_args(hints[name])]
    hints |= {name: hints[name] | None for name, default in defaults.items() if default is None}
    try:
        types = {name: given.get(name) or type_of(hints[name]) for name in defaults if name not in not_saved}
    except TypeError as error:
        raise TypeError(f"In {cls.__name__}: {error}") from None
    return Record(cls, types, getattr(cls, "check_loaded", None), not_saved)


def one_of(*classes: type) -> OneOf:
    kinds = {vars(cls).get("saved_as", ""): record_of(cls) for cls in classes}
    if "" in kinds or len(kinds) < len(classes):
        raise TypeError(f"Each of {classes} needs a `saved_as` of its own.")
    return OneOf(kinds)


@cache
def type_of(hint: Any) -> Type:
    hint, mark = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
    origin, parts = get_origin(hint), get_args(hint)
    is_union = origin in (Union, UnionType)
    if is_union and NoneType in parts:
        rest = Union[tuple(part for part in parts if part is not NoneType)]  # type: ignore[valid-type]  # noqa: UP007
        return Maybe(type_of(rest if mark is None else Annotated[rest, mark]))
    if isinstance(mark, Type):
        return mark
    if isinstance(mark, Axes):
        return Renamed(type_of(hint), mark.renamed)
    if hint in _SIMPLE:
        return _SIMPLE[hint]
    if origin is Literal:
        return choice(*parts)
    if origin is tuple and parts[1:] == (...,):
        return Several(type_of(parts[0]), axis=mark.axis if isinstance(mark, Length) else "")
    if origin in (Mapping, dict):
        return Several(Pair(*map(type_of, parts)), dict)
    if is_union and set(parts) <= {str, int, float, bool}:
        return Plain(f"of the type {hint}", lambda value: isinstance(value, parts))
    if is_union:
        return one_of(*parts)
    if isinstance(hint, type) and is_dataclass(hint):
        return record_of(hint)
    raise TypeError(f"a model file cannot hold a {hint}. An array needs Annotated[np.ndarray, Array(...)].")
