"""How a fitted dataclass says what its fields may hold, so that a model file can store and check them.

A field's type hint is its schema. `bool`, `str`, `Literal`, a finite `float`, an `int` from 0 up, `X | None`,
`tuple[X, ...]`, `Mapping[K, V]` and other dataclasses need no more. An array also names its axes:

    coef: Annotated[np.ndarray, Array("outputs", "features")]

Loading trusts nothing, as compiled code has no bounds checks. Axes of one name must agree in length: the
`SHARED_AXES` throughout a model, and any other within one object and its parts. What else must hold goes in the
class's method `check_loaded(self, sizes)`. A class that is one of a union has a name in the file, `saved_as`.

The names of fields and kinds are a promise, which only a migration may change. A field that an older file lacks
takes its default, so the default must mean "as before".
"""

import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

Sizes = dict[str, int]
# "outputs" counts the targets. Two classes have one output, and more have one for each class or for each pair.
SHARED_AXES = ("features", "lifted features", "classes", "outputs", "support vectors")
_LARGEST_COUNT, _LARGEST = 2**62, sys.float_info.max


@dataclass
class Store:
    """A file's tensors, and what has been learned so far in reading its document."""

    tensors: dict[str, np.ndarray]
    is_older: bool = False
    sizes: Sizes = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)
    training_rows: int = 0

    def measure(self, axis: str, length: int, at: str) -> None:
        axis = self.renamed.get(axis, axis)
        known = self.sizes.setdefault(axis, length)
        require(length == known, at, f"has {length} {axis}, but the rest of the model has {known}")


def require(condition: Any, *fault: str) -> None:
    """Refuse a file. In `check_loaded` the fault reads on from the object's place, as in "has no steps"."""
    if not condition:
        raise ValueError(f"{' '.join(fault)}.")


def require_keys(stored: Any, keys: Collection[str], at: str) -> None:
    require(isinstance(stored, dict) and set(stored) == set(keys), at, f"must have the fields {list(keys)}")


def within(indices: np.ndarray, count: int) -> bool:
    return bool(((indices >= 0) & (indices < count)).all())


class Type:
    """Writes a value as JSON and tensors, and reads it back. `at` is its place, which also names its tensor."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        raise NotImplementedError

    def read(self, stored: Any, store: Store, at: str) -> Any:
        raise NotImplementedError


def as_python(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


@dataclass(eq=False)
class Plain(Type):
    """A JSON value. With an `axis`, it is also the length of that axis."""

    wanted: str
    is_valid: Callable[[Any], bool]
    axis: str = ""
    convert: Callable[[Any], Any] = as_python

    def write(self, value: Any, store: Store, at: str) -> Any:
        return self.convert(value)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(self.is_valid(stored), at, f"must be {self.wanted}")
        if self.axis:
            store.measure(self.axis, stored, at)
        return self.convert(stored)


def whole(at_least: int = 0, axis: str = "") -> Plain:
    wanted = f"a whole number from {at_least} up"
    return Plain(wanted, lambda x: type(x) is int and at_least <= x < _LARGEST_COUNT, axis)


def choice(*options: Any) -> Plain:
    return Plain(f"one of {options}", lambda x: any(type(x) is type(one) and x == one for one in options))


COUNT, FLAG = whole(), choice(False, True)
NUMBER = Plain("a finite number", lambda x: type(x) in (int, float) and abs(x) <= _LARGEST, convert=float)
TEXT = Plain("text", lambda x: isinstance(x, str))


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


class Indices(Array):
    def __init__(self, *axes: str) -> None:
        super().__init__(*axes, dtypes="int64")


@dataclass(eq=False)
class RowMatrix(Type):
    """A table with a column for each feature: a tensor, or compressed sparse rows.

    Under `null_if_empty`, null stands for an array of 0 x 0, which is how SVC shows that it has no vectors.
    """

    axis: str
    are_training_rows: bool = True
    dtypes: str = "float64"
    null_if_empty: bool = False

    def write(self, value: Any, store: Store, at: str) -> Any:
        if self.null_if_empty and not value.shape[1]:
            return None
        if not sparse.issparse(value):
            return Array(dtypes=self.dtypes).write(value, store, at)
        parts = {"values": value.data, "columns": value.indices, "starts": value.indptr}
        stored = {name: _SPARSE[name].write(part, store, f"{at}.{name}") for name, part in parts.items()}
        return {"width": int(value.shape[1]), **stored}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        if self.null_if_empty and stored is None:
            return np.empty((0, 0))
        read = _sparse_rows if isinstance(stored, dict) else Array("", "", dtypes=self.dtypes).read
        rows = read(stored, store, at)
        store.measure(self.axis, rows.shape[0], at)
        store.measure("features", rows.shape[1], at)
        # Rows on a renamed axis repeat the support vectors, so they are not counted again.
        if self.are_training_rows and self.axis not in store.renamed:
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


@dataclass(frozen=True)
class Length:
    """Marks a tuple whose length is that of an axis."""

    axis: str


@dataclass(eq=False)
class Axes:
    """Marks an object whose axes have other names in this place, such as `Axes({"outputs": "draws"})`."""

    renamed: dict[str, str]


# Marks a field that only repeats others. It is loaded as None, and a later check fills it in.
NOT_SAVED = object()
