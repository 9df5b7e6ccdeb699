"""Sparse rows, compared through an index from each feature to the rows that have it.

A metric is a sum over features, and 0 where both rows are 0. So it is what each row gives against zeros,
plus a correction for each feature that the two share. Only those corrections cost time for a pair.
"""

from functools import cache
from typing import Any

import numpy as np
from numba.extending import register_jitable

from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.threads import for_ranges
from kerceptron.kernels._engine.formulas import Formula, Metric
from kerceptron.kernels._engine.rows import Matrix, PreparedRows, apply_profile

CsrArrays = tuple[np.ndarray, np.ndarray, np.ndarray]

# A total under this share of its parts has lost too many digits, and is summed again directly.
_TRUSTED_SHARE = 1 / 256


def csr_arrays(X: Matrix) -> CsrArrays:
    """Return a CSR matrix's row starts, columns and values, in fixed types so that code is compiled only once."""
    starts, columns = (read_only(part.astype(np.int64, copy=False)) for part in (X.indptr, X.indices))
    return starts, columns, read_only(X.data.astype(np.float64, copy=False))


@cache
def _loop(metric: Metric) -> Any:
    """Return a compiled function that fills `out` with the metric's totals between rows of Y and all rows of X."""
    term = register_jitable(metric)

    @register_jitable
    def directly(A: CsrArrays, a: int, B: CsrArrays, b: int) -> float:
        (a_starts, a_columns, a_values), (b_starts, b_columns, b_values) = A, B
        i, i_end, j, j_end = a_starts[a], a_starts[a + 1], b_starts[b], b_starts[b + 1]
        total = 0.0
        while i < i_end or j < j_end:
            in_a = j == j_end or (i < i_end and a_columns[i] <= b_columns[j])
            in_b = i == i_end or (j < j_end and b_columns[j] <= a_columns[i])
            total += term(np, a_values[i] if in_a else 0.0, b_values[j] if in_b else 0.0)
            i, j = i + in_a, j + in_b
        return total

    @compiled(variant=metric.__name__)
    def fill(
        X: CsrArrays,
        x_alone: np.ndarray,
        index: CsrArrays,
        Y: CsrArrays,
        slots: np.ndarray,
        first: int,
        out: np.ndarray,
    ) -> None:
        (starts, x_rows, x_values), (y_starts, _, y_values) = index, Y
        totals = np.empty(len(x_alone))
        for place in range(len(out)):
            row, y_alone = first + place, 0.0
            totals[:] = 0
            for entry in range(y_starts[row], y_starts[row + 1]):
                y, slot = y_values[entry], slots[entry]
                y_term = term(np, 0.0, y)
                y_alone += y_term
                if slot >= 0:
                    for shared in range(np.uintp(starts[slot]), np.uintp(starts[slot + 1])):
                        x = x_values[shared]
                        totals[np.uintp(x_rows[shared])] += term(np, x, y) - term(np, x, 0.0) - y_term
            doubtful = False
            for column in range(len(totals)):
                parts = x_alone[column] + y_alone
                totals[column] += parts
                out[place, column] = totals[column]
                doubtful |= not abs(totals[column]) >= _TRUSTED_SHARE * parts
            if doubtful:
                for column in range(len(totals)):
                    if not abs(totals[column]) >= _TRUSTED_SHARE * (x_alone[column] + y_alone):
                        out[place, column] = directly(X, column, Y, row)

    return fill


def row_sums(X: Matrix, values: np.ndarray) -> np.ndarray:
    """Return each row's sum of `values`, which has one value for each stored entry."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    return np.bincount(rows, values, X.shape[0]).astype(np.float64, copy=False)


class IndexedRows(PreparedRows):
    def __init__(self, formula: Formula, X: Matrix) -> None:
        self.formula, self.count, self._dtype = formula, X.shape[0], X.dtype
        self._X = starts, columns, values = csr_arrays(X)
        with np.errstate(over="ignore"):
            self._alone = row_sums(X, formula.metric(np, values, 0.0))
        # Only the features in use are indexed: a hashed matrix can be billions of columns wide.
        order = np.argsort(columns)
        firsts = np.flatnonzero(np.diff(columns[order], prepend=-1))
        self._features = np.append(columns[order[firsts]], np.iinfo(np.int64).max)
        rows = np.repeat(np.arange(self.count), np.diff(starts))
        self._index = np.append(firsts, len(order)), rows[order], values[order]
        shared_pairs = float(np.square(np.diff(self._index[0])).sum())
        self._row_cost = 2 * self.count + shared_pairs / max(1, self.count)

    def matrix(self, Y: Matrix) -> np.ndarray:
        out = np.empty((Y.shape[0], self.count), self._dtype)
        parts = csr_arrays(Y)
        loop = _loop(self.formula.metric)
        slots = np.searchsorted(self._features, parts[1])
        slots[self._features[slots] != parts[1]] = -1

        def fill(start: int, stop: int) -> None:
            loop(self._X, self._alone, self._index, parts, slots, start, out[start:stop])
            apply_profile(self.formula, out[start:stop])

        for_ranges(fill, len(out), self._row_cost)
        return out
