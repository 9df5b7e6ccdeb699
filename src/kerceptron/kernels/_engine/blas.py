"""Wide dense rows, whose dot products BLAS computes."""

import numpy as np

from kerceptron._runtime.compile import compiled, read_only
from kerceptron._runtime.threads import for_ranges, free_threads, serial_blas
from kerceptron.kernels._engine import formulas
from kerceptron.kernels._engine.cpu import TILE
from kerceptron.kernels._engine.formulas import Formula
from kerceptron.kernels._engine.rows import PreparedRows, apply_profile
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
