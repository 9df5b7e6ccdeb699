"""Kernels whose values come from the user: a callable on numbers or on any objects, or a precomputed matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._runtime.config import require_cpu
from kerceptron.kernels._base import Kernel
from kerceptron.kernels._engine import Matrix, PreparedRows


class _ForeignRows(PreparedRows):
    def __init__(self, kernel: "_Foreign", X: Matrix) -> None:
        self.count, self._kernel, self._X = X.shape[0], kernel, X

    def matrix(self, Y: Matrix) -> np.ndarray:
        return np.array(self._kernel._values(self._X, Y).T, np.float64, order="C")


class _Foreign(Kernel):
    _is_thread_safe = False  # A user's function need not be.

    def _values(self, X: Matrix, Y: Matrix) -> np.ndarray:
        raise NotImplementedError

    def _prepare(self, X: Matrix) -> PreparedRows:
        require_cpu("A callable or precomputed kernel")
        return _ForeignRows(self, X)

    def _diagonal(self, X: Matrix) -> np.ndarray:
        blocks = (X[start : start + 64] for start in range(0, X.shape[0], 64))
        return np.concatenate([self._values(block, block).diagonal() for block in blocks]).astype(np.float64)

    def _for_chunks(self, work: Callable[[int, int], object], X: Matrix, others: int) -> None:
        for start in range(0, X.shape[0], 1024):
            work(start, min(start + 1024, X.shape[0]))


class CallableKernel(_Foreign):
    """`function(A, B)` gives the matrix between the rows of A and those of B."""

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def _handed(self, X: Matrix) -> Any:
        # As a sparse matrix, not an array: functions written for SVC often multiply them with `*`.
        return sparse.csr_matrix(X) if sparse.issparse(X) else X

    def _values(self, X: Matrix, Y: Matrix) -> np.ndarray:
        values = self.function(self._handed(X), self._handed(Y))
        values = np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)
        if values.shape != (X.shape[0], Y.shape[0]):
            raise ValueError(
                f"The kernel callable returned shape {values.shape} for {X.shape[0]} and {Y.shape[0]} rows. "
                "It must take two tables and return the matrix between their rows."
            )
        if not np.isfinite(values).all():
            raise ValueError("The kernel callable returned NaN or infinity.")
        return values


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
    """Hands its function the rows in the container that they came in, such as a list of strings or of graphs."""

    def _handed(self, X: Matrix) -> Any:
        return X.rows


@dataclass(frozen=True)
class MatrixRows:
    """Stands in for rows under a precomputed kernel: which rows of the matrix, and the matrix itself.

    A row's number is also its column, so support rows need only `numbers`.
    """

    numbers: np.ndarray
    matrix: np.ndarray | None = None
    dtype = np.dtype(np.float64)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.numbers), 1

    def __getitem__(self, rows: Any) -> "MatrixRows":
        return MatrixRows(self.numbers[rows], self.matrix)


class Precomputed(_Foreign):
    def _values(self, X: Matrix, Y: Matrix) -> np.ndarray:
        return np.asarray(X.matrix[np.ix_(X.numbers, Y.numbers)])
