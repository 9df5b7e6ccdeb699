"""A user's kernel on rows that are not numbers, such as strings, sets or graphs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._foreign import CallableKernel


def is_numeric_table(X: Any) -> bool:
    """Return whether X is a table of numbers, with two axes."""
    if sparse.issparse(X):
        return True
    if isinstance(X, Sequence) and len(X) and isinstance(X[0], (str, bytes)):
        return False  # An array would pad every text to the longest.
    try:
        table = np.asarray(X)
    except ValueError:  # The rows differ in length.
        return False
    return table.ndim == 2 and table.dtype.kind in "biuf"


@dataclass(frozen=True, eq=False)
class ObjectRows:
    """Lets a solver select from a list, an array or a pandas object as it does from a table."""

    rows: Any
    dtype = np.dtype(np.float64)  # Of the kernel's values.

    @classmethod
    def of(cls, X: Any) -> "ObjectRows":
        is_array = hasattr(X, "iloc") or (isinstance(X, np.ndarray) and X.ndim > 0)
        if isinstance(X, (str, bytes)) or not (is_array or isinstance(X, Sequence)):
            raise ValueError(
                f"X must be a list or an array with one item for each row, not a {type(X).__name__}."
            )
        if len(X) == 0:
            raise ValueError("X has no rows.")
        return cls(X if is_array else list(X))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), 1

    def __getitem__(self, chosen: np.ndarray | slice) -> "ObjectRows":
        if isinstance(self.rows, list) and not isinstance(chosen, slice):
            return ObjectRows([self.rows[row] for row in chosen.tolist()])
        return ObjectRows(getattr(self.rows, "iloc", self.rows)[chosen])


class ObjectKernel(CallableKernel):
    """Hands its function the rows in the container that they came in."""

    def _values(self, X: Matrix, Y: Matrix) -> np.ndarray:
        return CallableKernel(lambda *_: self.function(X.rows, Y.rows))._values(X, Y)
