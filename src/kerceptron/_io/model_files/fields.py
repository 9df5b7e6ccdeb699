"""The types that the schema is built from. Each writes a value as JSON and tensors, and reads it back.

Reading trusts nothing, as compiled code has no bounds checks. Every axis of an array has a name, and
axes of one name must agree in length. `at` is the value's place in the document, and names its tensor.
"""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

Sizes = dict[str, int]
_LARGEST_COUNT = 2**62


@dataclass
class Store:
    tensors: dict[str, np.ndarray]
    sizes: Sizes = field(default_factory=dict)
    training_rows: int = 0

    def measure(self, axis: str, length: int, at: str) -> None:
        known = self.sizes.setdefault(axis, length)
        require(length == known, at, f"has {length} {axis}, but the rest of the model has {known}")


def require(condition: Any, at: str, fault: str) -> None:
    if not condition:
        raise ValueError(f"{at} {fault}.")


def require_keys(stored: Any, keys: Collection[str], at: str) -> None:
    require(isinstance(stored, dict) and set(stored) == set(keys), at, f"must have the fields {list(keys)}")


def within(indices: np.ndarray, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


class Type:
    def write(self, value: Any, store: Store, at: str) -> Any:
        raise NotImplementedError

    def read(self, stored: Any, store: Store, at: str) -> Any:
        raise NotImplementedError


@dataclass
class Plain(Type):
    """A JSON value. With an `axis`, it is also the length of that axis."""

    wanted: str
    is_valid: Callable[[Any], bool]
    axis: str = ""

    def write(self, value: Any, store: Store, at: str) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(self.is_valid(stored), at, f"must be {self.wanted}")
        if self.axis:
            store.measure(self.axis, stored, at)
        return stored


def whole(at_least: int = 0, axis: str = "") -> Plain:
    return Plain(
        f"a whole number from {at_least} up",
        lambda x: type(x) is int and at_least <= x < _LARGEST_COUNT,
        axis,
    )


def choice(*options: Any) -> Plain:
    return Plain(f"one of {options}", lambda x: any(type(x) is type(one) and x == one for one in options))


class _Number(Type):
    def write(self, value: Any, store: Store, at: str) -> float:
        return float(value)

    def read(self, stored: Any, store: Store, at: str) -> float:
        require(
            type(stored) in (int, float) and abs(stored) <= sys.float_info.max, at, "must be a finite number"
        )
        return float(stored)


COUNT, FLAG, NUMBER = whole(), choice(False, True), _Number()
TEXT = Plain("text", lambda x: isinstance(x, str))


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


class Array(Type):
    """The name of a tensor. A value of none of the `dtypes` is stored as the first.

    A blank axis is free, and None for the axes leaves their number free too.
    """

    def __init__(self, *axes: str | None, dtypes: str = "float64", finite: bool = True) -> None:
        self.axes, self.dtypes, self.finite = axes, dtypes.split(), finite

    def write(self, value: Any, store: Store, at: str) -> str:
        dtype = np.asarray(value).dtype.name
        store.tensors[at] = np.asarray(value, dtype if dtype in self.dtypes else self.dtypes[0], order="C")
        return at

    def read(self, stored: Any, store: Store, at: str) -> np.ndarray:
        require(isinstance(stored, str) and stored in store.tensors, at, "must name a tensor of its own")
        array = store.tensors.pop(stored)
        require(array.dtype.name in self.dtypes, at, f"must hold {' or '.join(self.dtypes)}")
        require(None in self.axes or array.ndim == len(self.axes), at, f"must have {len(self.axes)} axes")
        for axis, length in zip(self.axes, array.shape, strict=False):
            if axis:
                store.measure(axis, length, at)
        require(not self.finite or np.isfinite(array).all(), at, "holds NaN or infinity")
        return np.require(array, requirements=["C", "ALIGNED", "WRITEABLE"])


@dataclass
class RowMatrix(Type):
    """A table with a column for each feature: a tensor, or compressed sparse rows."""

    axis: str
    are_training_rows: bool = True
    width: str = "features"
    dtypes: str = "float64"

    def write(self, value: Any, store: Store, at: str) -> Any:
        if not sparse.issparse(value):
            return Array(dtypes=self.dtypes).write(value, store, at)
        parts = {"values": value.data, "columns": value.indices, "starts": value.indptr}
        stored = {name: _SPARSE[name].write(part, store, f"{at}.{name}") for name, part in parts.items()}
        return {"width": int(value.shape[1]), **stored}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        rows = (
            _sparse_rows(stored, store, at)
            if isinstance(stored, dict)
            else Array("", "", dtypes=self.dtypes).read(stored, store, at)
        )
        store.measure(self.axis, rows.shape[0], at)
        store.measure(self.width, rows.shape[1], at)
        if self.are_training_rows:
            store.training_rows += rows.shape[0]
        return rows


_INDICES = Array("", dtypes="int64 int32")
_SPARSE = {"width": whole(1), "values": Array(""), "columns": _INDICES, "starts": _INDICES}


def _sparse_rows(stored: Any, store: Store, at: str) -> Any:
    require_keys(stored, _SPARSE, at)
    width, values, columns, starts = (
        part.read(stored[name], store, f"{at}.{name}") for name, part in _SPARSE.items()
    )
    spans_values = len(starts) and starts[0] == 0 and starts[-1] == len(values) == len(columns)
    require(spans_values and (starts[1:] >= starts[:-1]).all(), at, "has starts that do not fit its values")
    require(within(columns, width), at, "has a column beyond its width")
    rows = sparse.csr_array((values, columns, starts), shape=(len(starts) - 1, width))
    require(rows.has_canonical_format, at, "has a row whose columns do not ascend")
    return rows


# By the name in the file: the type, or the attribute and the type where the attribute has another name.
Fields = Mapping[str, Type | tuple[str, Type]]


class Record(Type):
    """A JSON object with fixed fields, for a class whose constructor takes them.

    Arguments that are `filled_in` by a later check are not stored, and start as None. `added` has the fields
    that earlier files lack, each with the value that then means "as before".
    """

    def __init__(
        self,
        cls: Any,
        fields: Fields,
        check: Callable[[Any, Sizes, str], None] | None = None,
        filled_in: Collection[str] = (),
        added: Mapping[str, Any] | None = None,
    ) -> None:
        self.cls, self._check, self._filled_in, self._added = cls, check, filled_in, added or {}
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
        arguments = dict.fromkeys(self._filled_in) | self.attributes(stored, store, at)
        return self._checked(self.cls(**arguments), store, at)

    def attributes(self, stored: Any, store: Store, at: str) -> dict[str, Any]:
        require(isinstance(stored, dict), at, f"must have the fields {list(self.fields)}")
        require_keys(dict.fromkeys(self._added) | stored, self.fields, at)
        values = {}
        for name, (attribute, kind) in self.fields.items():
            if name not in stored:
                values[attribute] = self._added[name]
            elif not (isinstance(kind, Maybe) and kind.absent and stored[name] is None):
                values[attribute] = kind.read(stored[name], store, f"{at}.{name}")
        return values

    def _checked(self, value: Any, store: Store, at: str) -> Any:
        if self._check:
            self._check(value, store.sizes, at)
        return value


class Transformer(Record):
    """The constructor's `parameters`, beside the fields that fitting sets. It starts the axes afresh."""

    def __init__(
        self,
        cls: Any,
        parameters: Fields,
        fields: Fields,
        check: Callable[[Any, Sizes, str], None] | None = None,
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
        return self._checked(estimator, store, at)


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
