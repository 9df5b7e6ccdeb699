"""The Gram matrix K of a problem's rows, computed a few rows at a time."""

import math

import numpy as np

from kerceptron._runtime.config import current_device
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._engine.rows import BLOCK_VALUES, add_weighted_rows
from kerceptron.svm._smo.pair_steps import MOST_ROWS

# The rows of a working set, unless many weights are free.
WORKING_SET = 512


class Gram:
    """Computes every value afresh, which on narrow rows is quicker than fetching it from memory.

    `most_rows` is the size of the largest `block` that memory allows.
    """

    def __init__(self, kernel: Kernel, X: Matrix, most_rows: int = WORKING_SET) -> None:
        self.kernel, self.X, self.most_rows = kernel, X, most_rows
        self._rows = validated.prepare(kernel, X)

    @property
    def has_room(self) -> bool:
        """Whether a row of K, once computed, will stay in the cache. Shrinking would then only cost."""
        return False

    def block(self, rows: np.ndarray) -> np.ndarray:
        """Return K[rows, rows], for distinct rows in rising order."""
        if len(rows) == self.X.shape[0]:
            return self._rows.matrix(self.X)
        return self.fresh_block(rows)

    def fresh_block(self, rows: np.ndarray) -> np.ndarray:
        """Return K[rows, rows] for any rows, without the cache."""
        X = self.X[rows]
        return validated.prepare(self.kernel, X).matrix(X)

    def times(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return K[:, rows] @ steps, in float64."""
        return self._rows.apply(self.X[rows], steps[:, None])[0]

    def among(self, rows: np.ndarray) -> "Gram":
        """Return the Gram matrix of these rows alone."""
        return Gram(self.kernel, self.X[rows], self.most_rows)


class CachedGram(Gram):
    """Keeps the most recently used rows of K, within `size` bytes."""

    def __init__(self, kernel: Kernel, X: Matrix, most_rows: int, size: float) -> None:
        super().__init__(kernel, X, most_rows)
        count = X.shape[0]
        slots = int(min(count, size // (count * X.dtype.itemsize)))
        self._kept = np.empty((slots, count), X.dtype)  # The system backs only the rows that get written.
        self._slot_of = np.full(count, -1)
        self._row_in = np.full(slots, -1)
        self._last_used = np.zeros(slots, np.int64)
        self._clock = 0

    @property
    def has_room(self) -> bool:
        return bool((self._row_in < 0).any())

    def block(self, rows: np.ndarray) -> np.ndarray:
        slots = self._slot_of[rows]
        cached, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        if len(cached) == 0:
            return super().block(rows)
        block = np.empty((len(rows), len(rows)), self._kept.dtype)
        block[cached] = known = self._kept[np.ix_(slots[cached], rows)]
        if len(missing):
            K_rows = np.empty((len(missing), len(rows)), block.dtype)
            K_rows[:, cached], K_rows[:, missing] = known[:, missing].T, self.fresh_block(rows[missing])
            block[missing] = K_rows
        return block

    def times(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        self._clock += 1
        totals, slots = np.zeros((1, self.X.shape[0])), self._slot_of[rows]
        cached, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        self._last_used[slots[cached]] = self._clock
        add_weighted_rows(totals, self._kept, slots[cached], steps[cached, None])
        at_once = max(128, BLOCK_VALUES // self.X.shape[0])
        for start in range(0, len(missing), at_once):
            some = missing[start : start + at_once]
            K_rows = self._rows.matrix(self.X[rows[some]])
            add_weighted_rows(totals, K_rows, np.arange(len(some)), steps[some, None])
            self._keep(rows[some], K_rows)
        return totals[0]

    def _keep(self, rows: np.ndarray, K_rows: np.ndarray) -> None:
        slots = np.argsort(self._last_used, kind="stable")[: len(rows)]
        rows, evicted = rows[: len(slots)], self._row_in[slots]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._kept[slots], self._last_used[slots] = K_rows[: len(slots)], self._clock
        self._row_in[slots], self._slot_of[rows] = rows, slots


class RepeatedGram:
    """The matrix of a problem in which weights share rows, as in regression. A row's values are computed once.

    `row_of` gives each weight's row in `gram`.
    """

    def __init__(self, gram: Gram, row_of: np.ndarray) -> None:
        self._gram, self._row_of, self.most_rows = gram, row_of, gram.most_rows

    @property
    def has_room(self) -> bool:
        return self._gram.has_room

    def block(self, rows: np.ndarray) -> np.ndarray:
        if not isinstance(self._gram, CachedGram):
            # Quicker than reordering the distinct rows' block.
            return self._gram.fresh_block(self._row_of[rows])
        distinct, places = np.unique(self._row_of[rows], return_inverse=True)
        return self._gram.block(distinct).take(places, axis=0).take(places, axis=1)

    def times(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        distinct, places = np.unique(self._row_of[rows], return_inverse=True)
        steps = np.bincount(places, steps)
        if not steps.any():
            return np.zeros(len(self._row_of))
        return self._gram.times(distinct[steps != 0], steps[steps != 0]).take(self._row_of)

    def among(self, rows: np.ndarray) -> "Gram | RepeatedGram":
        distinct, places = np.unique(self._row_of[rows], return_inverse=True)
        if len(distinct) > 0.9 * len(rows):  # Too few repeats to repay the bookkeeping.
            return self._gram.among(self._row_of[rows])
        return RepeatedGram(self._gram.among(distinct), places)


def gram_for(kernel: Kernel, X: Matrix, cache_bytes: float) -> Gram:
    """Return the Gram matrix of X, with a cache if that pays.

    It pays only where a value costs more to compute than to store and fetch: never on a GPU.
    """
    most_rows = min(MOST_ROWS, max(WORKING_SET, math.isqrt(int(cache_bytes / 5 / X.dtype.itemsize))))
    if X.shape[0] > WORKING_SET and current_device() == "cpu" and validated.is_costly(kernel, X):
        return CachedGram(kernel, X, most_rows, cache_bytes)
    return Gram(kernel, X, most_rows)
