"""The types of what users choose freely: labels, parameters and random states."""

import datetime
import json
import math
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from types import NoneType
from typing import Any
from uuid import UUID

import numpy as np
from scipy import sparse

from kerceptron._io.model_files.fields import Several
from kerceptron._runtime.saved import TEXT, RowMatrix, Store, Type, as_python, require, require_keys
from kerceptron.kernels._inputs import as_rows, cast

_TICK = datetime.timedelta(microseconds=1)
# What JSON lacks is {tag: text}: the class, its text, and the way back.
_TAGGED: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "microseconds": (datetime.timedelta, lambda span: str(span // _TICK), lambda text: int(text) * _TICK),
}
_LABEL_DTYPE = re.compile(
    r"object|bool|u?int(8|16|32|64)|float(16|32|64)|[US]\d{1,7}|T|(datetime|timedelta)64\[[a-zA-Z]{1,2}\]"
)
_MOST_LABEL_BYTES = 2**28
_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}
# NumPy and the standard library answer a wrong value with any of these.
_WRONG_VALUE = (ValueError, TypeError, LookupError, ArithmeticError)


def _has_tag(stored: Any, *tags: str) -> bool:
    return isinstance(stored, dict) and len(stored) == 1 and next(iter(stored)) in tags


class Scalar(Type):
    def write(self, value: Any, store: Store, at: str) -> Any:
        value = as_python(value)
        if type(value) in (NoneType, bool, int, str) or (type(value) is float and math.isfinite(value)):
            return value
        if type(value) is tuple:
            return Several(self).write(value, store, at)
        for tag, (cls, to_text, _) in _TAGGED.items():
            if type(value) is cls:
                return {tag: to_text(value)}
        raise ValueError(
            f"{at} is a {type(value).__name__}, and a model file holds no code to rebuild one. "
            "Use a string or a number."
        )

    def read(self, stored: Any, store: Store, at: str) -> Any:
        require(type(stored) is not int or abs(stored) <= sys.float_info.max, at, "is too large a number")
        if not isinstance(stored, dict):
            return Several(self).read(stored, store, at) if isinstance(stored, list) else stored
        require(_has_tag(stored, *_TAGGED), at, "is of an unknown type")
        ((tag, text),) = stored.items()
        try:
            value = _TAGGED[tag][2](TEXT.read(text, store, at))
            hash(value)  # A signalling NaN could be no label.
        except _WRONG_VALUE:
            raise ValueError(f"{at} is not valid as {tag}.") from None
        return value


SCALAR = Scalar()


class _Labels(Type):
    def write(self, value: Any, store: Store, at: str) -> Any:
        kind = value.dtype.kind
        dtype = value.dtype.str[1:] if kind in "US" else "T" if kind == "T" else value.dtype.name
        return {"dtype": dtype, "values": Several(SCALAR).write(self._plain(value), store, at)}

    @staticmethod
    def _plain(labels: np.ndarray) -> tuple[Any, ...]:
        return tuple((labels.astype(np.int64) if labels.dtype.kind in "mM" else labels).tolist())

    def read(self, stored: Any, store: Store, at: str) -> np.ndarray:
        require_keys(stored, ("dtype", "values"), at)
        dtype = TEXT.read(stored["dtype"], store, f"{at}.dtype")
        values = Several(SCALAR, axis="classes").read(stored["values"], store, at)
        require(_LABEL_DTYPE.fullmatch(dtype), at, "has a dtype that a model file cannot hold")
        require(0 < len(values) == len(set(values)), at, "must be distinct labels")
        try:
            require(np.dtype(dtype).itemsize * len(values) <= _MOST_LABEL_BYTES, at, "is too large")
            with np.errstate(all="raise"):
                labels = np.fromiter(values, object, len(values)).astype(dtype)
            fits = self._plain(labels) == values
        except _WRONG_VALUE:
            fits = False
        require(fits, at, f"does not fit its dtype, {dtype}")
        return labels


@dataclass
class OrScalar(Type):
    """A parameter that is a scalar, or else {tag: an `inner`} where its value is one of `classes`."""

    tag: str
    classes: Any
    inner: Type
    scalar: Type = SCALAR

    def write(self, value: Any, store: Store, at: str) -> Any:
        if isinstance(value, self.classes):
            return {self.tag: self.inner.write(value, store, at)}
        return self.scalar.write(value, store, at)

    def read(self, stored: Any, store: Store, at: str) -> Any:
        if _has_tag(stored, self.tag):
            return self.inner.read(stored[self.tag], store, at)
        return self.scalar.read(stored, store, at)


class _RandomState(Type):
    """NumPy's own dict of state. Only a RandomState's has the key `gauss`."""

    def write(self, value: Any, store: Store, at: str) -> Any:
        is_legacy = isinstance(value, np.random.RandomState)
        state = value.get_state(legacy=False) if is_legacy else value.bit_generator.state
        return json.loads(json.dumps(state, default=np.ndarray.tolist))

    def read(self, stored: Any, store: Store, at: str) -> Any:
        try:
            bits = _GENERATORS[stored["bit_generator"]]()
            # NumPy indexes its buffers with these two, unchecked.
            if "key" in stored["state"] and stored["state"].get("pos", 0) not in range(625):
                raise IndexError
            if stored.get("buffer_pos", 0) not in range(5):
                raise IndexError
            if "gauss" not in stored:
                bits.state = stored
                return np.random.Generator(bits)
            legacy = np.random.RandomState(bits)
            legacy.set_state(stored)
        except (*_WRONG_VALUE, AttributeError):
            raise ValueError(f"{at} is not the state of one of NumPy's generators.") from None
        return legacy


class _Landmarks(Type):
    """The name of a method, or the user's own table."""

    _TABLE = RowMatrix("landmarks", are_training_rows=False)

    def write(self, value: Any, store: Store, at: str) -> Any:
        if isinstance(value, str):
            return value
        rows = as_rows(value if sparse.issparse(value) else np.asarray(value), "landmarks")
        return {"table": self._TABLE.write(cast(rows, np.float64), store, at)}

    def read(self, stored: Any, store: Store, at: str) -> Any:
        if _has_tag(stored, "table"):
            return self._TABLE.read(stored["table"], store, at)
        return TEXT.read(stored, store, at)


LABELS, LANDMARKS = _Labels(), _Landmarks()
FEATURE_NAMES = Several(TEXT, lambda names: np.array(names, object), axis="features")
RANDOM_STATE = OrScalar("generator", (np.random.RandomState, np.random.Generator), _RandomState())
