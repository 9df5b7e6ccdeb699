"""Wide dense rows, whose dot products BLAS computes."""

import math
from itertools import combinations, pairwise

import numpy as np

from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.config import current_device
from kerceptron._runtime.threads import for_each, for_ranges, free_threads, serial_blas
from kerceptron.kernels._engine import formulas
from kerceptron.kernels._engine.cpu import TILE
from kerceptron.kernels._engine.formulas import Formula
from kerceptron.kernels._engine.rows import Matrix, PreparedRows, apply_profile
from kerceptron.kernels._engine.tiled import pair_cost

# |x|² + |y|² - 2 x·y is trusted while it keeps this share of |x|² + |y|²: it has lost four bits at most.
_TRUSTED_SHARE = 1 / 16
_LEAST_FEATURES = 256
_LEAST_ROWS = 256
# A call into BLAS must return in time for Ctrl-C.
_PRODUCTS_AT_ONCE = 2**32


def _squared_norms(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)


def blas_wins(formula: Formula, X: np.ndarray) -> bool:
    """Return whether BLAS is quicker on these rows than the tiles are."""
    if X.shape[1] < _LEAST_FEATURES or len(X) < _LEAST_ROWS:
        return False
    if formula.metric is not formulas.squared_l2:
        # With 32-byte vectors the tile's dot products are as quick as BLAS's, and it packs its rows only once.
        return formula.metric is formulas.dot and TILE.vector_bytes != 32
    # Far from the origin, nearly every distance would need mending.
    sample = X[:: max(1, len(X) // 16)].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(sample.var(axis=0).sum() > 2 * _TRUSTED_SHARE * _squared_norms(sample).mean())


@compiled(reorder_sums=True)
def _dots_to_distances(
    block: np.ndarray, Y: np.ndarray, X: np.ndarray, y_norms: np.ndarray, x_norms: np.ndarray
) -> None:
    """Turn `block = Y @ X.T` into squared distances in place. Those that cancelled badly are summed directly."""
    share = block.dtype.type(_TRUSTED_SHARE)
    for row in range(len(block)):
        doubtful = False
        for column in range(block.shape[1]):
            norms = y_norms[row] + x_norms[column]
            block[row, column] = norms - (block[row, column] + block[row, column])
            doubtful |= not block[row, column] > share * norms
        if doubtful:
            for column in range(block.shape[1]):
                if not block[row, column] > share * (y_norms[row] + x_norms[column]):
                    distance = block.dtype.type(0)
                    for feature in range(X.shape[1]):
                        difference = Y[row, feature] - X[column, feature]
                        distance += difference * difference
                    block[row, column] = distance


class BlasRows(PreparedRows):
    def __init__(self, formula: Formula, X: np.ndarray) -> None:
        self.formula, self.count, self._X = formula, len(X), read_only(X)
        self._norms = _squared_norms(X) if formula.metric is formulas.squared_l2 else None

    def matrix(self, Y: np.ndarray) -> np.ndarray:
        X, Y = self._X, read_only(Y)
        out = np.empty((len(Y), self.count), X.dtype)

        def fill(start: int, stop: int) -> None:
            rows, block = Y[start:stop], out[start:stop]
            with np.errstate(over="ignore", invalid="ignore"):  # The profile reports it, with the cause.
                np.matmul(rows, X.T, out=block)
            if self._norms is not None:
                _dots_to_distances(block, rows, X, _squared_norms(rows), self._norms)
            apply_profile(self.formula, block)

        with serial_blas():
            # BLAS repacks X for every call, which only a tall block pays for.
            pieces = free_threads() * -(-len(Y) // (free_threads() * max(384, _PRODUCTS_AT_ONCE // X.size)))
            tall = max(32, -(-len(Y) // max(1, pieces)))
            for_ranges(fill, len(Y), self.count * pair_cost(X.shape[1], X.itemsize), step=tall)
        return out


def wide_dots(formula: Formula, X: Matrix, Y: Matrix) -> np.ndarray | None:
    """Return a whole matrix k(X, Y) of many wide dot products, where BLAS wins on any CPU; else None."""
    if formula.metric is not formulas.dot or not isinstance(X, np.ndarray) or current_device() != "cpu":
        return None
    if X.shape[1] < _LEAST_FEATURES or min(len(X), len(Y)) < _LEAST_ROWS:
        return None
    return _symmetric_dots(formula, X) if Y is X else BlasRows(formula, Y).matrix(X)


def _symmetric_dots(formula: Formula, X: np.ndarray) -> np.ndarray:
    """Return k(X, X), computing only the blocks on and above the diagonal."""
    K, threads = np.empty((len(X), len(X)), X.dtype), free_threads()
    pieces = max(-(-len(X) // math.isqrt(_PRODUCTS_AT_ONCE // X.shape[1] + 1)), min(threads, len(X) // 128))
    blocks = [slice(*ends) for ends in pairwise(np.linspace(0, len(X), pieces + 1).astype(int))]

    def fill(pair: tuple[slice, slice]) -> None:
        rows, columns = pair
        block = K[rows, columns]
        with np.errstate(over="ignore", invalid="ignore"):  # The profile reports it, with the cause.
            np.matmul(X[rows], X[columns].T, out=block)  # NumPy halves the work of a block on the diagonal.
        if rows != columns:
            for start in range(0, len(block), 64):  # In strips that stay in the cache.
                K[columns, rows][:, start : start + 64] = block[start : start + 64].T

    with serial_blas():
        for_each(fill, [*combinations(blocks, 2), *zip(blocks, blocks, strict=True)])
    for_ranges(lambda start, stop: apply_profile(formula, K[start:stop]), len(K), len(K))
    return K
