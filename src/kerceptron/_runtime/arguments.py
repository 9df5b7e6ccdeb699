"""Checks of single arguments, each raising a ValueError that names the argument."""

import sys
from collections.abc import Collection
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np

_PLAIN = (float, int)
_LARGEST = sys.float_info.max


def _refuse(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"{name} must be {wanted}, not {value!r}.")


def number(
    name: str, value: Any, *, at_least: float = -inf, above: float = -inf, at_most: float = inf
) -> float:
    if type(value) not in _PLAIN and isinstance(value, np.generic):
        value = value.item()
    if not (type(value) in _PLAIN or isinstance(value, Real)) or not -_LARGEST <= value <= _LARGEST:
        raise _refuse(name, "a finite number", value)
    if value < at_least:
        raise _refuse(name, f"at least {at_least}", value)
    if value <= above:
        raise _refuse(name, f"greater than {above}", value)
    if value > at_most:
        raise _refuse(name, f"at most {at_most}", value)
    return float(value)


def share(name: str, value: Any) -> float:
    if not 0 < number(name, value) < 1:
        raise _refuse(name, "between 0 and 1", value)
    return float(value)


def grid(name: str, values: Any, *, or_zero: bool = False) -> list[float]:
    """Return the distinct values of a list of positive numbers, in their order."""
    if isinstance(values, (str, bytes, dict)) or not np.iterable(values) or not (listed := list(values)):
        raise _refuse(name, "None or a list of at least one number", values)
    bound = {"at_least" if or_zero else "above": 0}
    return list(dict.fromkeys(number(f"Each of {name}", value, **bound) for value in listed))


def whole(name: str, value: Any, *, at_least: int) -> int:
    if not isinstance(value, (int, Integral)) or isinstance(value, bool) or value < at_least:
        raise _refuse(name, f"a whole number of at least {at_least}", value)
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (bool, np.bool_)):
        raise _refuse(name, "True or False", value)
    return bool(value)


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise _refuse(name, f"one of {', '.join(map(repr, options))}", value)
    return value
