"""The perceptron on sparse rows. It keeps weights only for the features that have one, however wide the rows are."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy import sparse

from kerceptron._core.functions.base import Function
from kerceptron._perceptrons.learner import Weights
from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.saved import Array, Indices, Sizes, require, whole, within
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._engine.indexed import CsrArrays, csr_arrays

# With at most this many features for each stored value, a table of all features is quicker than a search.
_FEATURES_PER_VALUE = 32


@compiled()
def _places(columns: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the position of each wanted feature among the rising `columns`, or -1.

    All the binary searches take each step together, so that none waits for memory.
    """
    places, size = np.zeros(len(wanted), np.int64), len(columns)
    while size > 1:
        half = size // 2
        for entry in range(len(wanted)):
            places[entry] += half * (columns[np.uintp(places[entry] + half)] <= wanted[entry])
        size -= half
    for entry in range(len(wanted)):
        places[entry] = places[entry] if size and columns[places[entry]] == wanted[entry] else -1
    return places


@compiled()
def _sums(X: CsrArrays, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    starts, features, values = X
    sums, places = np.zeros((len(starts) - 1, len(weights))), _places(columns, features)
    for output in range(len(weights)):
        for row in range(len(sums)):
            for entry in range(starts[row], starts[row + 1]):
                if places[entry] >= 0:
                    sums[row, output] += weights[output, places[entry]] * values[entry]
    return sums


@dataclass(frozen=True, eq=False)
class SparseLinearFunction(Function):
    """`weights @ x[columns] + intercept`, for rows of `width` features. The `columns` rise."""

    saved_as = "sparse_linear"
    width: Annotated[int, whole(1, axis="features")]
    columns: Annotated[np.ndarray, Indices("columns")]
    weights: Annotated[np.ndarray, Array("outputs", "columns")]
    intercept: Annotated[np.ndarray, Array("outputs")]

    @cached_property
    def coef(self) -> np.ndarray:
        """A weight for every feature. It is read-only, since an edit would not reach `weights`."""
        return read_only(self.widened(self.weights))

    def widened(self, values: np.ndarray) -> np.ndarray:
        """Return `values`, which has an entry for each of the `columns`, with zeros for all other features."""
        advice = 'Drop the unused columns, or keep the rows sparse with init="zeros" and no vote.'
        size = 6 * 8 * len(values) * self.width
        require_memory(size, f"A weight for each of {self.width:,} features", advice)
        wide = np.zeros((len(values), self.width))
        wide[:, self.columns] = values
        return wide

    def scores(self, X: Matrix) -> np.ndarray:
        if isinstance(X, np.ndarray) or self.width * len(self.weights) <= _FEATURES_PER_VALUE * X.nnz:
            return np.asarray(X @ self.coef.T + self.intercept)
        sums = _sums(csr_arrays(X), read_only(self.columns), read_only(self.weights))
        return np.asarray(sums + self.intercept)

    def check_loaded(self, sizes: Sizes) -> None:
        are_rising = (np.diff(self.columns) > 0).all()
        require(are_rising and within(self.columns, self.width), "has columns out of order")


class UsedColumns:
    """A batch `X` and a copy of the `weights`, both cut down to the features that the batch uses.

    A penalty changes every weight, so with `all_known` they also keep each feature that has a weight already.
    """

    def __init__(self, X: Matrix, known: SparseLinearFunction, weights: Weights, *, all_known: bool) -> None:
        wanted = np.concatenate([X.indices, known.columns]) if all_known else X.indices.astype(np.int64)
        if known.width <= _FEATURES_PER_VALUE * len(wanted):
            table = np.zeros(known.width, np.int64)
            table[wanted] = 1
            self._used = np.flatnonzero(table)
            table[self._used] = np.arange(len(self._used))
            features = table[wanted]
        else:
            self._used, features = np.unique(wanted, return_inverse=True)
        self._known, self._before = known, weights
        self._places = _places(read_only(known.columns), read_only(self._used))
        self.X = sparse.csr_array((X.data, features[: X.nnz], X.indptr), (X.shape[0], len(self._used)))
        w, w_lag = np.zeros((2, len(weights.b), len(self._used)))
        old = np.flatnonzero(self._places >= 0)
        w[:, old], w_lag[:, old] = weights.w[:, self._places[old]], weights.w_lag[:, self._places[old]]
        self.weights = Weights(w, weights.b.copy(), w_lag, weights.b_lag.copy(), weights.rows_seen)

    def merged(self, learned: Weights) -> tuple[SparseLinearFunction, Weights]:
        """Return the function with a column for each weight, and the earlier weights joined to the `learned` ones."""
        is_old = self._places >= 0
        old, new = np.flatnonzero(is_old), np.flatnonzero(~is_old & (learned.w.any(0) | learned.w_lag.any(0)))
        columns = np.concatenate([self._known.columns, self._used[new]])
        order = np.argsort(columns, kind="stable")  # It merges the two rising runs in one pass.

        def joined(before: np.ndarray, after: np.ndarray) -> np.ndarray:
            both = np.hstack([before, after[:, new]])
            both[:, self._places[old]] = after[:, old]
            return both.take(order, axis=1)

        w, w_lag = joined(self._before.w, learned.w), joined(self._before.w_lag, learned.w_lag)
        return replace(self._known, columns=columns[order], weights=w), replace(learned, w=w, w_lag=w_lag)
