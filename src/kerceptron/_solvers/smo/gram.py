"""The kernel matrix among a problem's rows, computed a few lines at a time."""

import numpy as np

from kerceptron._config import current_device
from kerceptron._engine import Matrix
from kerceptron._engine.rows import BLOCK_VALUES, add_weighted_lines
from kerceptron.kernels import Kernel

_SOLVED_WHOLE = 512


class Gram:
    """Computes every value afresh, which on narrow rows is quicker than fetching it from memory."""

    def __init__(self, kernel: Kernel, X: Matrix) -> None:
        self.kernel, self.X = kernel, X
        self._rows = kernel._prepare(X)

    @property
    def has_room(self) -> bool:
        """Whether a line, once computed, will stay at hand. Shrinking would then only cost."""
        return False

    def block(self, rows: np.ndarray) -> np.ndarray:
        """K[rows, rows], for distinct rows in rising order."""
        if len(rows) == self.X.shape[0]:
            return self._rows.matrix(self.X)
        return self._fresh_block(rows)

    def _fresh_block(self, rows: np.ndarray) -> np.ndarray:
        X = self.X[rows]
        return self.kernel._prepare(X).matrix(X)

    def times(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """K[:, rows] @ steps."""
        return self._rows.apply(self.X[rows], steps[:, None])[0]

    def among(self, rows: np.ndarray) -> "Gram":
        return Gram(self.kernel, self.X[rows])


class CachedGram(Gram):
    """Keeps the most recently used lines, within `size` bytes."""

    def __init__(self, kernel: Kernel, X: Matrix, size: float) -> None:
        super().__init__(kernel, X)
        count = X.shape[0]
        slots = int(min(count, size // (count * X.dtype.itemsize)))
        self._lines = np.empty((slots, count), X.dtype)  # The system backs only the lines that get written.
        self._slot_of = np.full(count, -1)
        self._row_in = np.full(slots, -1)
        self._last_used = np.zeros(slots, np.int64)
        self._clock = 0

    @property
    def has_room(self) -> bool:
        return bool((self._row_in < 0).any())

    def block(self, rows: np.ndarray) -> np.ndarray:
        slots = self._slot_of[rows]
        held, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        if len(held) == 0:
            return super().block(rows)
        block = np.empty((len(rows), len(rows)), self._lines.dtype)
        block[held] = known = self._lines[np.ix_(slots[held], rows)]
        if len(missing):
            lines = np.empty((len(missing), len(rows)), block.dtype)
            lines[:, held], lines[:, missing] = known[:, missing].T, self._fresh_block(rows[missing])
            block[missing] = lines
        return block

    def times(self, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        self._clock += 1
        totals, slots = np.zeros((1, self.X.shape[0])), self._slot_of[rows]
        held, missing = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        self._last_used[slots[held]] = self._clock
        add_weighted_lines(totals, self._lines, slots[held], steps[held, None])
        at_once = max(128, BLOCK_VALUES // self.X.shape[0])
        for start in range(0, len(missing), at_once):
            some = missing[start : start + at_once]
            lines = self._rows.matrix(self.X[rows[some]])
            add_weighted_lines(totals, lines, np.arange(len(some)), steps[some, None])
            self._keep(rows[some], lines)
        return totals[0]

    def _keep(self, rows: np.ndarray, lines: np.ndarray) -> None:
        slots = np.argsort(self._last_used, kind="stable")[: len(rows)]
        rows, evicted = rows[: len(slots)], self._row_in[slots]
        self._slot_of[evicted[evicted >= 0]] = -1
        self._lines[slots], self._row_in[slots], self._last_used[slots] = (
            lines[: len(slots)],
            rows,
            self._clock,
        )
        self._slot_of[rows] = slots


def gram_for(kernel: Kernel, X: Matrix, cache_bytes: float) -> Gram:
    """A cache pays only where a value costs more to compute than to store and fetch: never on a GPU."""
    if X.shape[0] > _SOLVED_WHOLE and current_device() == "cpu" and kernel._is_costly(X):
        return CachedGram(kernel, X, cache_bytes)
    return Gram(kernel, X)
