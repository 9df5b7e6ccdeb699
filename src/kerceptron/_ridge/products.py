"""The system's matrix times a few vectors, in bounded memory: by symmetry on a CPU, and by `apply` on a GPU."""

from collections.abc import Iterator

import numpy as np

from kerceptron._ridge.conjugate_gradients import Operator
from kerceptron._ridge.system import System
from kerceptron._runtime.compile import compiled
from kerceptron._runtime.config import current_device
from kerceptron._runtime.errors import memory_bytes
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Linear
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine.rows import blocks
from kerceptron.kernels._inputs import stored_values

_MOST_STORED_BYTES = 1.25 * 2**30
_TILE = 512
_FEW_VECTORS = 24
_SHARES = 32  # Each sums apart, so their number must not follow the threads'.
_MOST_SUMMED_BYTES = 2**28


def is_stored(system: System) -> bool:
    size = system.count**2 / 2 * system.X.dtype.itemsize
    return current_device() == "cpu" and size <= min(_MOST_STORED_BYTES, memory_bytes() / 4)


def multiplier(system: System, monitor: Monitor) -> Operator:
    """Return the function that multiplies by `S K S + alpha I`. Both raise OutOfTimeError."""
    X, roots, is_on_cpu = system.X, system.roots[:, None], current_device() == "cpu"
    # A weight for each feature then exists, and takes no more room than the rows do.
    is_narrow_and_linear = type(system.kernel) is Linear and X.shape[1] <= stored_values(X).size
    half = _HalfMatrix(system, monitor) if is_on_cpu and not is_narrow_and_linear else None

    def multiply(vectors: np.ndarray) -> np.ndarray:
        monitor.check_time()
        if half:
            product = half(vectors)
        elif is_on_cpu:
            product = X @ (X.T @ (vectors * roots)) * roots
        else:
            product = validated.apply(system.kernel, X, X, vectors * roots) * roots
        return product + system.alpha * vectors

    return multiply


def _add_many(total: np.ndarray, tile: np.ndarray, v_rows: np.ndarray, top: int, left: int) -> None:
    """Add to `total` the product of `v_rows` with the tile at (top, left) and with its mirror image."""
    rows, columns = slice(top, top + len(tile)), slice(left, left + tile.shape[1])
    total[:, rows] += v_rows[:, columns] @ tile.T
    if top != left:
        total[:, columns] += v_rows[:, rows] @ tile


@compiled(reorder_sums=True)
def _add_few(total: np.ndarray, tile: np.ndarray, v_rows: np.ndarray, top: int, left: int) -> None:
    """As `_add_many`, in one reading of the tile, where BLAS would copy it twice. It takes four rows at a time."""
    height, width = tile.shape
    mirrored = np.zeros((len(v_rows), width), tile.dtype)
    for row in range(0, height, 4):
        a, b, c, d = tile[row], tile[row + 1], tile[row + 2], tile[row + 3]
        for output in range(len(v_rows)):
            v, sums = v_rows[output, left : left + width], mirrored[output]
            weight_a, weight_b, weight_c, weight_d = v_rows[output, top + row : top + row + 4]
            dot_a = dot_b = dot_c = dot_d = tile.dtype.type(0)
            for j in range(width):
                dot_a, dot_b = dot_a + a[j] * v[j], dot_b + b[j] * v[j]
                dot_c, dot_d = dot_c + c[j] * v[j], dot_d + d[j] * v[j]
                sums[j] += a[j] * weight_a + b[j] * weight_b + c[j] * weight_c + d[j] * weight_d
            for step, dot in enumerate((dot_a, dot_b, dot_c, dot_d)):
                total[output, top + row + step] += dot
    if top != left:
        for output in range(len(v_rows)):
            for column in range(width):
                total[output, left + column] += mirrored[output, column]


class _HalfMatrix:
    """The tiles on and under the diagonal, each of which serves its mirror image too.

    They are kept if they are few, and else computed for every product.
    """

    def __init__(self, system: System, monitor: Monitor) -> None:
        self._system, self._monitor, self._blocks = system, monitor, blocks(system.count, _TILE)
        # Eight tiles in one array get large pages from the operating system, which are quicker to fill.
        strips = self._blocks if is_stored(system) else []
        self._stored = system.map(lambda strip: list(self._tiles(strip, 8)), strips)

    def _tiles(self, columns: slice, at_once: int) -> Iterator[np.ndarray]:
        prepared = self._system.prepare(columns)
        for start in range(columns.start, self._system.count, at_once * _TILE):
            self._monitor.check_time()
            values = self._system.block(slice(start, start + at_once * _TILE), columns, prepared)
            yield from (values[rows] for rows in blocks(len(values), _TILE))

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        v_rows = np.ascontiguousarray(vectors.T, self._system.X.dtype)
        shares = min(_SHARES, len(self._blocks), max(1, _MOST_SUMMED_BYTES // (8 * v_rows.size)))

        def share(first: int) -> np.ndarray:
            total = np.zeros(v_rows.shape)
            for column in range(first, len(self._blocks), shares):
                columns = self._blocks[column]
                tiles = self._stored[column] if self._stored else self._tiles(columns, 1)
                for rows, tile in zip(self._blocks[column:], tiles, strict=True):
                    add = _add_few if len(v_rows) <= _FEW_VECTORS and len(tile) % 4 == 0 else _add_many
                    add(total, tile, v_rows, rows.start, columns.start)
            return total

        return np.asarray(sum(self._system.map(share, range(shares)))).T
