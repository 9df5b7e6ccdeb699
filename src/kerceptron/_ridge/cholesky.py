"""A Cholesky factorisation in blocks.

One call to LAPACK would hold the GIL, keep Ctrl-C waiting, and round differently for each number of threads.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError, get_blas_funcs, get_lapack_funcs

from kerceptron._ridge.system import System
from kerceptron._runtime.lapack import invert_triangle
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import leave_if_abandoned
from kerceptron.kernels._engine.rows import blocks

BLOCK = 256
# A pivot under this many roundings of its diagonal entry is mostly rounding.
_LEAST_PIVOT = 1000


def divided(values: np.ndarray, lower: np.ndarray, *, transposed: bool = False) -> np.ndarray:
    """Return `values @ inv(lower.T)`, or `values @ inv(lower)` if `transposed`. It may overwrite `values`."""
    solve = get_blas_funcs("trsm", (values,))
    return np.asarray(solve(1.0, lower.T, values.T, lower=False, trans_a=not transposed, overwrite_b=True).T)


class Cholesky:
    """The lower factor L of the matrix whose blocks `entries(rows, columns)` gives, as new arrays.

    Only the lower half is stored. If time runs out, it is the factor of the leading `count` rows.
    It raises LinAlgError unless the matrix is safely positive definite.
    """

    def __init__(
        self,
        system: System,
        entries: Callable[[slice, slice], np.ndarray],
        size: int,
        dtype: np.dtype | type,
        monitor: Monitor,
    ) -> None:
        self.dtype, self._entries, self._blocks = np.dtype(dtype), entries, blocks(size, BLOCK)
        self._strips = [np.empty((rows.stop - rows.start, rows.start), dtype) for rows in self._blocks]
        self._corners: list[np.ndarray] = []
        system.map(self._factor_corner, [0])
        for column in range(len(self._blocks) - 1):
            if monitor.out_of_time():
                break
            system.map(partial(self._factor_block, column), range(column + 1, len(self._blocks)))
            done = (column + 1) / len(self._blocks)
            monitor.report(done**2 * (3 - 2 * done), "factorising")
        del self._blocks[len(self._corners) :], self._strips[len(self._corners) :], self._entries
        self.count = self._blocks[-1].stop

    def _factor_corner(self, row: int) -> None:
        rows, strip = self._blocks[row], self._strips[row]
        corner = self._entries(rows, rows)
        least = _LEAST_PIVOT * np.finfo(self.dtype).eps * corner.diagonal()
        corner -= strip @ strip.T
        upper, failed = get_lapack_funcs("potrf", (corner,))(corner.T, overwrite_a=True)
        if failed or not (upper.diagonal() ** 2 > least).all():
            raise LinAlgError("The matrix is not positive definite.")
        self._corners.append(upper.T)

    def _factor_block(self, column: int, row: int) -> None:
        columns, strip = self._blocks[column], self._strips[row]
        block = self._entries(self._blocks[row], columns)
        block -= strip[:, : columns.start] @ self._strips[column].T
        strip[:, columns] = divided(block, self._corners[column])
        if row == column + 1:  # Now, while the other threads finish this column.
            self._factor_corner(row)

    def solve(self, sides: np.ndarray) -> np.ndarray:
        """Return the float64 solution for right sides of shape (count, n_outputs)."""
        sizes = np.abs(sides).max(axis=0) + np.finfo(np.float64).tiny  # So that float32 can hold them.
        vectors = np.array((sides / sizes).T, self.dtype, order="C")
        steps = list(zip(self._blocks, self._strips, self._corners, strict=True))
        for rows, strip, corner in steps:
            leave_if_abandoned()
            vectors[:, rows] = divided(vectors[:, rows] - vectors[:, : rows.start] @ strip.T, corner)
        for rows, strip, corner in steps[::-1]:
            vectors[:, rows] = divided(vectors[:, rows].copy(), corner, transposed=True)
            vectors[:, : rows.start] -= vectors[:, rows] @ strip
        return np.asarray(vectors.T * sizes)

    def inverse_diagonal(self, system: System) -> np.ndarray:
        """Return the inverse matrix's diagonal, which holds the squared lengths of the columns of `inv(L)`."""
        inverses = system.map(lambda corner: invert_triangle(corner.T), self._corners)

        def squared_lengths(first: int) -> np.ndarray:
            start, size = self._blocks[first].start, len(inverses[first])
            columns = np.empty((self.count - start, size), self.dtype)
            columns[:size] = inverses[first].T
            for row in range(first + 1, len(self._blocks)):
                above = self._blocks[row].start - start
                products = self._strips[row][:, start:] @ columns[:above]
                np.matmul(-inverses[row].T, products, out=columns[above : above + BLOCK])
            return np.asarray(np.einsum("ij,ij->j", columns, columns), np.float64)

        return np.concatenate(system.map(squared_lengths, range(len(self._blocks))))


def add_ridge(block: np.ndarray, rows: slice, columns: slice, ridge: float) -> np.ndarray:
    """Add `ridge` to the part of the whole matrix's diagonal that lies in this block, and return the block."""
    if rows == columns:
        block.flat[:: len(block) + 1] += ridge
    return block
