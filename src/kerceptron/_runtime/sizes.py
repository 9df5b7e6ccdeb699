"""The memory that a part of a table takes, from which Dask knows when to spill it to disk."""

import sys
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from scipy import sparse


def bytes_in(value: Any) -> int:
    """Return the size of the arrays in a value, and in any dataclasses and tuples that it is made of."""
    if isinstance(value, np.ndarray):
        return value.nbytes + (sum(map(sys.getsizeof, value.flat)) if value.dtype == object else 0)
    if sparse.issparse(value):
        value = value.data, value.indices, value.indptr
    elif is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in fields(value))
    return sum(map(bytes_in, value)) if isinstance(value, tuple) else 0


class Sized:
    """A mixin for a dataclass that stays on Dask's workers."""

    def __sizeof__(self) -> int:
        return bytes_in(self)
