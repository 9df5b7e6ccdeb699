"""The types that are made of other types: optional values, lists, objects and unions."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from kerceptron._runtime.saved import SHARED_AXES, Sizes, Store, Type, choice, require, require_keys


@dataclass
class Maybe(Type):
    """Null stands for None; or, with `absent`, for an attribute that the object lacks."""

    inner: Type
    absent: bool = False

    def write(self, value: Any, store: Store, at: str) -> Any:
        return None if value is None else self.inner.write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        return None if stored is None else self.inner.read(stored, store, at)


@dataclass
class Several(Type):
    inner: Type
    collect: Callable[[list[Any]], Any] = tuple
    axis: str = ""

    def write(self, value: Any, store: Store, at: str) -> list[Any]:
        return [self.inner.write(item, store, f"{at}.{place}") for place, item in enumerate(value)]

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(isinstance(stored, list), at, "must be a list")
        if self.axis:
            store.measure(self.axis, len(stored), at)
        return self.collect(
            [self.inner.read(item, store, f"{at}.{place}") for place, item in enumerate(stored)]
        )


@dataclass
class Renamed(Type):
    inner: Type
    axes: dict[str, str]

    def write(self, value: Any, store: Store, at: str) -> Any:
        return self.inner.write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        outer, store.renamed = store.renamed, store.renamed | self.axes
        value = self.inner.read(stored, store, at)
        store.renamed = outer
        return value


# By the name in the file: the type, or the attribute and the type where the attribute has another name.
Fields = Mapping[str, Type | tuple[str, Type]]
Check = Callable[[Any, Sizes], None]
_signature = cache(inspect.signature)


class Record(Type):
    """A JSON object with fixed fields, for a class whose constructor takes them.

    An older file may lack those that have a default there. Arguments that are `not_saved` start as None.
    """

    def __init__(
        self, cls: Any, fields: Fields, check: Check | None = None, not_saved: Collection[str] = ()
    ) -> None:
        self.cls, self._check, self._not_saved = cls, check, not_saved
        self.fields = {
            name: spec if isinstance(spec, tuple) else (name, spec) for name, spec in fields.items()
        }

    def write(self, value: Any, store: Store, at: str) -> dict[str, Any]:
        stored = {}
        for name, (attribute, kind) in self.fields.items():
            if not isinstance(kind, Maybe) and not hasattr(value, attribute):
                raise ValueError(f"this {type(value).__name__} is not fitted yet. Call fit first.")
            stored[name] = kind.write(getattr(value, attribute, None), store, f"{at}.{name}")
        return stored

    def read(self, stored: Any, store: Store, at: str) -> Any:
        outer_axes = {*SHARED_AXES, *store.sizes}
        arguments = dict.fromkeys(self._not_saved) | self.attributes(stored, store, at)
        value = checked(self.cls(**arguments), self._check, store, at)
        store.sizes = {axis: length for axis, length in store.sizes.items() if axis in outer_axes}
        return value

    def attributes(self, stored: Any, store: Store, at: str) -> dict[str, Any]:
        require(isinstance(stored, dict), at, f"must have the fields {list(self.fields)}")
        newer = [
            name for name in self.fields if store.is_older and name not in stored and self._has_default(name)
        ]
        require_keys(stored | dict.fromkeys(newer), self.fields, at)
        return {
            attribute: kind.read(stored[name], store, f"{at}.{name}")
            for name, (attribute, kind) in self.fields.items()
            if name in stored and not (isinstance(kind, Maybe) and kind.absent and stored[name] is None)
        }

    def _has_default(self, name: str) -> bool:
        argument = _signature(self.cls).parameters.get(self.fields[name][0])
        return argument is not None and argument.default is not argument.empty


def checked(value: Any, check: Check | None, store: Store, at: str) -> Any:
    """Return the value if it passes the check. A fault is reported with the value's place."""
    try:
        if check:
            check(value, store.sizes)
    except ValueError as error:
        raise ValueError(f"{at} {error}") from None
    return value


class Transformer(Record):
    """The constructor's `parameters`, beside the fields that fitting sets. It starts the axes afresh."""

    def __init__(
        self,
        cls: Any,
        parameters: Fields,
        fields: Fields,
        check: Check | None = None,
    ) -> None:
        super().__init__(cls, fields, check)
        self.parameters = Record(cls, parameters)

    def write(self, value: Any, store: Store, at: str) -> dict[str, Any]:
        parameters = self.parameters.write(value, store, f"{at}.parameters")
        return {"parameters": parameters, **super().write(value, store, at)}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        state, store.sizes = dict(stored), {}
        estimator = self.parameters.read(state.pop("parameters", None), store, f"{at}.parameters")
        store.sizes = {}  # set_params may have changed a parameter since the fit.
        vars(estimator).update(self.attributes(state, store, at))
        return checked(estimator, self._check, store, at)


@dataclass
class OneOf(Type):
    """A record whose field `kind` names its class. `refusal` says why some other object cannot be saved."""

    kinds: dict[str, Record]
    refusal: Callable[[Any], str] = lambda value: f"a {type(value).__name__} has no place in a model file."

    def write(self, value: Any, store: Store, at: str) -> Any:
        for name, record in self.kinds.items():
            if type(value) is record.cls:  # A subclass has code of its own, which would be lost.
                return {"kind": name, **record.write(value, store, at)}
        raise ValueError(self.refusal(value))

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(isinstance(stored, dict), at, "must be an object")
        kind = choice(*self.kinds).read(stored.get("kind"), store, f"{at}.kind")
        return self.kinds[kind].read({name: stored[name] for name in stored if name != "kind"}, store, at)
