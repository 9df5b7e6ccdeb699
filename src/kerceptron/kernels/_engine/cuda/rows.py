"""Dense rows on the GPU, compared in pieces that fit its memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kerceptron._runtime.threads import leave_if_abandoned
from kerceptron.kernels._engine.cuda import card
from kerceptron.kernels._engine.cuda.tiles import SHAPES, Variant, storing_program, weighing_program
from kerceptron.kernels._engine.formulas import Formula
from kerceptron.kernels._engine.rows import PreparedRows, blocks, not_finite

# Enough to fill a large card twice over. Where X has fewer tiles, several blocks share Y for each.
_BLOCKS = 1024
# A piece also passes through the host's memory.
_PIECE_BYTES = 2**28
# Pairs times features in one launch, which neither Ctrl-C nor a display's watchdog can wait long for.
# Many cards are far slower in float64.
_LAUNCH_WORK = {"float32": 2**40, "float64": 2**36}
_PROFILE_FEATURES = 8  # A profile costs about as much as this many features.


def _tiles(rows: int, size: int) -> int:
    return -(-rows // size)


def _halved(rows: int, size: int) -> int:
    """Return half of the rows, in whole tiles of `size` rows. That is 0 where one tile holds them all."""
    return _tiles(rows, size) // 2 * size


def _has_long_runs(weights: np.ndarray) -> bool:
    """Return whether the weights come in long runs of one sign.

    A tile's sum would then be large, and its rounding error would remain after the sums have cancelled.
    """
    return bool(0 < 8 * np.count_nonzero(np.diff(weights < 0, axis=0)) < weights.size)


class CudaRows(PreparedRows):
    """X stays on the card while this lives, if it leaves half the memory free. Else it is sent in pieces."""

    def __init__(self, formula: Formula, X: np.ndarray) -> None:
        self.formula, self.count, self._X = formula, len(X), X
        self._shape = SHAPES[X.dtype.name]
        self._variant = Variant(
            formula.metric, formula.profile, formula.whole_degree, X.dtype.name, self._shape
        )
        with np.errstate(over="ignore"):
            self._numbers = tuple(X.dtype.type(number) for number in formula.numbers)
        with card.in_use():
            self._resident = card.upload(X) if 0 < X.nbytes <= card.usable_bytes() / 2 else None

    def matrix(self, Y: np.ndarray) -> np.ndarray:
        out = np.empty((len(Y), self.count), self._X.dtype)

        def fill(xs: slice, ys: slice, grid: tuple[int, int], arguments: tuple[Any, ...]) -> None:
            values = card.allocate(out[ys, xs].size, out.dtype)
            card.launch(storing_program, self._variant, grid, *arguments, values)
            if out[ys, xs].flags.c_contiguous:
                values.copy_to_host(out[ys, xs].ravel())
            else:
                out[ys, xs] = values.copy_to_host().reshape(out[ys, xs].shape)
            self._check(out[ys, xs])

        self._for_pieces(fill, Y, lambda columns, rows: columns * rows * out.itemsize)
        return out

    def apply(self, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        outputs, dtype, height = weights.shape[1], self._X.dtype, self._shape.height
        totals = np.zeros((outputs, self.count))
        if dtype == np.float32 and _has_long_runs(weights):
            order = np.random.default_rng(0).permutation(len(Y))
            Y, weights = Y[order], weights[order]

        def add(xs: slice, ys: slice, grid: tuple[int, int], arguments: tuple[Any, ...]) -> None:
            padded = np.zeros((outputs, _tiles(len(weights[ys]), height) * height), dtype)
            padded[:, : len(weights[ys])] = weights[ys].T
            sent, sums = card.upload(padded), card.allocate(grid[1] * totals[:, xs].size, np.float64)
            card.launch(weighing_program, self._variant, grid, *arguments, sent, outputs, sums)
            totals[:, xs] += sums.copy_to_host().reshape(grid[1], outputs, -1).sum(axis=0)
            self._check(totals[:, xs])

        def work_bytes(columns: int, rows: int) -> int:
            return outputs * ((rows + height) * dtype.itemsize + self._grid(columns, rows)[1] * columns * 8)

        if outputs:
            with np.errstate(over="ignore", invalid="ignore"):  # The check reports it, with the cause.
                self._for_pieces(add, Y, work_bytes)
        return totals

    def _check(self, values: np.ndarray) -> None:
        if not np.isfinite(values).all():
            raise not_finite(self.formula, self._X.dtype)

    def _grid(self, columns: int, rows: int) -> tuple[int, int]:
        """Return the launch grid: the number of X's tiles, and of the blocks among which Y's tiles are shared."""
        across = _tiles(columns, self._shape.width)
        return across, min(_tiles(rows, self._shape.height), _tiles(_BLOCKS, across))

    def _piece_size(self, rows: int, work_bytes: Callable[[int, int], int]) -> tuple[int, int]:
        """Return how many rows of X and of Y one launch takes."""
        columns, features = self._X.shape
        width, height, usable = self._shape.width, self._shape.height, card.usable_bytes()
        most_pairs = _LAUNCH_WORK[self._variant.precision] // (features + _PROFILE_FEATURES)

        def needed(size: tuple[int, int]) -> int:
            sent = sum(size) if self._resident is None else size[1]
            return sent * features * self._X.itemsize + work_bytes(*size)

        size = columns, min(rows, max(1, most_pairs // (columns * height)) * height)
        while needed(size) > min(usable, _PIECE_BYTES) or size[0] * size[1] > most_pairs:
            halves = (size[0], _halved(size[1], height)), (_halved(size[0], width), size[1])
            if not any(map(all, halves)):
                break
            size = min(filter(all, halves), key=needed)
        if needed(size) > usable:
            raise card.too_little_memory(
                f"one tile of rows with {features:,} features needs {needed(size):,} bytes, "
                f"and {usable:,.0f} can be used"
            )
        return size

    def _for_pieces(
        self, work: Callable[..., None], Y: np.ndarray, work_bytes: Callable[[int, int], int]
    ) -> None:
        """Call `work(rows of X, rows of Y, grid, the arguments that both programs share)` for each piece.

        `work_bytes(columns, rows)` is what it allocates for a piece of that size.
        """
        if self.count == 0 or len(Y) == 0:
            return
        # A program reads its arguments as raw memory, so it would not notice another float type.
        Y, features = np.asarray(Y, self._X.dtype), self._X.shape[1]
        with card.in_use():
            columns, rows = self._piece_size(len(Y), work_bytes)
            for xs in blocks(self.count, columns):
                x_rows, first = (
                    (card.upload(self._X[xs]), 0) if self._resident is None else (self._resident, xs.start)
                )
                for ys in blocks(len(Y), rows):
                    leave_if_abandoned()
                    x_count, y_count = xs.stop - xs.start, ys.stop - ys.start
                    is_resident = Y is self._X and y_count == len(Y) and self._resident is not None
                    y_rows = self._resident if is_resident else card.upload(Y[ys])
                    arguments = (x_rows, y_rows, (first, x_count, y_count, features), self._numbers)
                    work(xs, ys, self._grid(x_count, y_count), arguments)
                    del y_rows, arguments  # Before their successors are allocated.
                del x_rows
