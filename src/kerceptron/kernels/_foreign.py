"""Kernels whose values come from the user: a callable, or a precomputed matrix."""

from collections.abc import Callable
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

    def _values(self, X: Matrix, Y: Matrix) -> np.ndarray:
        # As sparse matrices, not arrays: functions written for SVC often multiply them with `*`.
        values = self.function(
            *(sparse.csr_matrix(rows) if sparse.issparse(rows) else rows for rows in (X, Y))
        )
        values = np.asarray(values.toarray() if sparse.issparse(values) else values, np.float64)
        if values.shape != (X.shape[0], Y.shape[0]):
            raise ValueError(
                f"The kernel callable returned shape {values.shape} for {X.shape[0]} and {Y.shape[0]} rows. "
                "It must take two tables and return the matrix between their rows."
            )
        if not np.isfinite(values).all():
            raise ValueError("The kernel callable returned NaN or infinity.")
        return values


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
