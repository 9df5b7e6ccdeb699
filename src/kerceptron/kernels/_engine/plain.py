"""Dense rows on NumPy alone, for work too small to repay compiling."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from kerceptron._runtime.allowance import spend
from kerceptron.kernels._engine.formulas import Formula, Metric
from kerceptron.kernels._engine.rows import PreparedRows, not_finite

# A block and its temporaries stay in the second-level cache.
_BLOCK_VALUES = 2**15


def plain_cost(rows: int, others: int, features: int, itemsize: int = 8) -> float:
    """Return the rough nanoseconds for a matrix of kernel values, with the overhead of NumPy's calls."""
    return (rows * others * itemsize / 5 + 4000) * (features + 4)


class PlainRows(PreparedRows):
    """`metrics` has one metric for each feature. Once the allowance is spent, the rows of `compile()` take over."""

    def __init__(
        self, formula: Formula, X: np.ndarray, metrics: Sequence[Metric], compile: Callable[[], PreparedRows]
    ) -> None:
        self.formula, self.count, self._metrics = formula, len(X), metrics
        self._columns, self._compiled = np.ascontiguousarray(X.T), cache(compile)

    def matrix(self, Y: np.ndarray) -> np.ndarray:
        if not spend(plain_cost(self.count, len(Y), Y.shape[1], Y.itemsize)):
            return self._compiled().matrix(Y)
        out = np.zeros((len(Y), self.count), self._columns.dtype)
        step = max(1, _BLOCK_VALUES // max(1, self.count))
        with np.errstate(all="ignore"):
            for start in range(0, len(Y), step):
                block = out[start : start + step]
                for metric, x, y in zip(self._metrics, self._columns, Y[start : start + step].T, strict=True):
                    block += metric(np, y[:, None], x)
                block[:] = self.formula.profile(np, block, *self.formula.numbers)
        if not np.isfinite(out).all():
            raise not_finite(self.formula, out.dtype)
        return out
