"""Dense rows on the fused SIMD tiles."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.threads import for_ranges
from kerceptron.kernels._engine.cpu import TILE
from kerceptron.kernels._engine.formulas import Formula, Metric, Profile
from kerceptron.kernels._engine.rows import PreparedRows, not_finite
from kerceptron.kernels._engine.tiles import Metrics, storing_tile, weighing_tile

_TILE_ROWS = TILE.rows
# What one loop reuses should stay in the second-level cache.
_RESIDENT_BYTES = 192 * 1024
# Sums run in the tile's own precision over this many rows, and in float64 from there on.
_SUMMED_ROWS = 192


def pair_cost(features: float, itemsize: int) -> float:
    """Return the rough nanoseconds for one kernel value."""
    return (features + 16) * itemsize / 180


@compiled()
def _pack(X: np.ndarray, panels: np.ndarray, first: int, last: int) -> None:
    """Transpose X's rows into the panels from `first` up to `last`."""
    width = panels.shape[2]
    for panel in range(first, last):
        for lane in range(width):
            # Spare lanes repeat a row, so they cannot overflow alone.
            row = min(panel * width + lane, len(X) - 1)
            for feature in range(X.shape[1]):
                panels[panel, feature, lane] = X[row, feature]


@cache
def _loops(metrics: Metrics, profile: Profile, whole_degree: int | None) -> tuple[Any, Any]:
    """Return one formula's loops for `matrix` and `apply`. Each compiles only when it is first called."""
    variant = "_".join([*(step.__name__ for step in (*metrics, profile)), str(whole_degree)])
    store, weigh = storing_tile(metrics, profile, whole_degree), weighing_tile(metrics, profile, whole_degree)

    @compiled(variant=variant)
    def fill(panels: np.ndarray, first: int, last: int, Y: np.ndarray, numbers: Any, out: np.ndarray) -> bool:
        resident = max(1, _RESIDENT_BYTES // (panels.shape[1] * panels.shape[2] * panels.itemsize))
        broken = False
        for group in range(first, last, resident):
            for row in range(0, len(Y), _TILE_ROWS):
                for panel in range(group, min(group + resident, last)):
                    broken |= store(panels, panel, Y, row, numbers, out)
        return broken

    @compiled(variant=variant)
    def accumulate(
        panels: np.ndarray,
        first: int,
        last: int,
        Y: np.ndarray,
        numbers: Any,
        weights: np.ndarray,
        totals: np.ndarray,
    ) -> bool:
        width, outputs = panels.shape[2], weights.shape[1]
        resident = min(_SUMMED_ROWS, _RESIDENT_BYTES // (Y.shape[1] * Y.itemsize))
        resident = max(1, resident // _TILE_ROWS) * _TILE_ROWS
        near_weights = np.empty((resident, outputs), panels.dtype)
        sums = np.zeros((outputs, 2, width), panels.dtype)
        broken = False
        for start in range(0, len(Y), resident):
            rows = min(resident, len(Y) - start)
            for row in range(min(resident, rows + _TILE_ROWS)):
                for output in range(outputs):
                    near_weights[row, output] = weights[start + row, output] if row < rows else 0
            for panel in range(first, last):
                for row in range(0, rows, _TILE_ROWS):
                    weigh(panels, panel, Y, start + row, numbers, near_weights, row, sums)
                offset = np.uintp(panel * width)
                for output in range(outputs):
                    for lane in range(np.uintp(min(width, totals.shape[1] - panel * width))):
                        total = np.float64(sums[output, 0, lane]) + sums[output, 1, lane]
                        totals[output, offset + lane] += total
                        broken |= not np.isfinite(total)
                    for spare in range(width):
                        sums[output, 0, spare] = sums[output, 1, spare] = 0
        return broken

    return fill, accumulate


def _aligned_empty(shape: tuple[int, int, int], dtype: np.dtype) -> np.ndarray:
    """Return an empty array that starts on a cache line. A vector that straddles two costs two loads."""
    if shape[0] == 1:  # Too little work to repay the arithmetic below.
        return np.empty(shape, dtype)
    size = shape[0] * shape[1] * shape[2]
    buffer = np.empty(size + 64, dtype)
    skip = -buffer.ctypes.data % 64 // dtype.itemsize
    return buffer[skip : skip + size].reshape(shape)


class TiledRows(PreparedRows):
    """Each of the `later` metrics takes over at its feature in `splits`, and adds to the same total."""

    def __init__(
        self, formula: Formula, X: np.ndarray, later: Sequence[Metric] = (), splits: Sequence[int] = ()
    ) -> None:
        self.formula, self.count = formula, len(X)
        metrics, self._numbers = (formula.metric, *later), (*formula.numbers, *splits)
        self._fill, self._accumulate = _loops(metrics, formula.profile, formula.whole_degree)
        width, features = TILE.width(X.itemsize), X.shape[1]
        self._panels = panels = _aligned_empty((-(-len(X) // width), features, width), X.dtype)
        self._panel_cost = width * pair_cost(features, X.itemsize)
        for_ranges(partial(_pack, read_only(X), panels), len(panels), width * features)

    def _check(self, broken: bool) -> None:
        if broken:
            raise not_finite(self.formula, self._panels.dtype)

    def matrix(self, Y: np.ndarray) -> np.ndarray:
        panels, numbers, Y = self._panels, self._numbers, read_only(Y)
        out = np.empty((len(Y), self.count), panels.dtype)

        def fill_rows(start: int, stop: int) -> None:
            self._check(self._fill(panels, 0, len(panels), Y[start:stop], numbers, out[start:stop]))

        def fill_panels(first: int, last: int) -> None:
            self._check(self._fill(panels, first, last, Y, numbers, out))

        # Threads that own whole rows do not fault the same pages in.
        if len(Y) >= min(self.count, 1024):
            for_ranges(fill_rows, len(Y), len(panels) * self._panel_cost, step=_TILE_ROWS)
        else:
            for_ranges(fill_panels, len(panels), len(Y) * self._panel_cost)
        return out

    def apply(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        panels, numbers, Y, weights = self._panels, self._numbers, read_only(Y), read_only(weights)
        totals = np.zeros((weights.shape[1], self.count))

        def accumulate(first: int, last: int) -> None:
            self._check(self._accumulate(panels, first, last, Y, numbers, weights, totals))

        for_ranges(accumulate, len(panels), len(Y) * (self._panel_cost + weights.shape[1] / 3))
        return totals
