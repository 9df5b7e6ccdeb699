"""The types that are made of other types: optional values, lists, objects and unions."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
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
    """A list. A dict's entries are each a `Pair`, since JSON would turn its keys into text."""

    inner: Type
    collect: Callable[[list[Any]], Any] = tuple
    axis: str = ""

    def write(self, value: Any, store: Store, at: str) -> list[Any]:
        items = value.items() if isinstance(value, Mapping) else value
        return [self.inner.write(item, store, f"{at}.{place}") for place, item in enumerate(items)]

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(isinstance(stored, list), at, "must be a list")
        if self.axis:
            store.measure(self.axis, len(stored), at)
        items = [self.inner.read(item, store, f"{at}.{place}") for place, item in enumerate(stored)]
        return self.collect(items)


@dataclass
class Pair(Type):
    key: Type
    value: Type

    def write(self, value: Any, store: Store, at: str) -> list[Any]:
        return [self.key.write(value[0], store, at), self.value.write(value[1], store, at)]

    def read(self, stored: Any, store: Store, at: str) -> tuple[Any, Any]:
        require(isinstance(stored, list) and len(stored) == 2, at, "must be a pair")
        return self.key.read(stored[0], store, at), self.value.read(stored[1], store, at)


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

    def holds(self, value: Any) -> bool:
        return type(value) is self.cls  # A subclass has code of its own, which would be lost.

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
        value = self.checked(self.cls(**arguments), store, at)
        store.sizes = {axis: length for axis, length in store.sizes.items() if axis in outer_axes}
        return value

    def attributes(self, stored: Any, store: Store, at: str) -> dict[str, Any]:
        require(isinstance(stored, dict), at, f"must have the fields {list(self.fields)}")
        newer = filter(self._has_default, self.fields.keys() - stored.keys()) if store.is_older else ()
        require_keys(stored | dict.fromkeys(newer), self.fields, at)
        return {
            attribute: kind.read(stored[name], store, f"{at}.{name}")
            for name, (attribute, kind) in self.fields.items()
            if name in stored and not (isinstance(kind, Maybe) and kind.absent and stored[name] is None)
        }

    def constructed(self, stored: dict[str, Any], store: Store, at: str) -> tuple[Any, dict[str, Any]]:
        """Return the unfitted object that the field `parameters` holds, and the other fields. Axes start afresh."""
        state, store.sizes = dict(stored), {}
        unfitted = self.read(state.pop("parameters", None), store, f"{at}.parameters")
        store.sizes = {}  # set_params may have changed a parameter since the fit.
        return unfitted, state

    def _has_default(self, name: str) -> bool:
        argument = inspect.signature(self.cls).parameters.get(self.fields[name][0])
        return argument is not None and argument.default is not argument.empty

    def checked(self, value: Any, store: Store, at: str) -> Any:
        """Return the value if it passes the check. A fault is reported with the value's place."""
        try:
            if self._check:
                self._check(value, store.sizes)
        except ValueError as error:
            raise ValueError(f"{at} {error}") from None
        return value


@dataclass
class OneOf(Type):
    """A record whose field `kind` names its class. `refusal` says why some other object cannot be saved."""

    kinds: dict[str, Record]
    refusal: Callable[[Any], str] = lambda value: f"a {type(value).__name__} has no place in a model file."

    def write(self, value: Any, store: Store, at: str) -> Any:
        for name, record in self.kinds.items():
            if record.holds(value):
                return {"kind": name, **record.write(value, store, at)}
        raise ValueError(self.refusal(value))

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(isinstance(stored, dict), at, "must be an object")
        kind = choice(*self.kinds).read(stored.get("kind"), store, f"{at}.kind")
        return self.kinds[kind].read({name: stored[name] for name in stored if name != "kind"}, store, at)
