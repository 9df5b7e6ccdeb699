"""Arrays in, arrays out: kernel matrices, their products with weights, and their diagonals."""

from collections.abc import Callable, Sequence

import numpy as np

from kerceptron._runtime.config import current_device
from kerceptron._runtime.threads import for_ranges
from kerceptron.kernels._engine import cuda
from kerceptron.kernels._engine.blas import BlasRows, blas_wins
from kerceptron.kernels._engine.formulas import Formula, Metric, decay
from kerceptron.kernels._engine.indexed import IndexedRows, row_sums
from kerceptron.kernels._engine.rows import BLOCK_VALUES, Matrix, PreparedRows, not_finite, stored_per_row
from kerceptron.kernels._engine.tiled import TiledRows, pair_cost

__all__ = ["Formula", "Matrix", "PreparedRows", "diagonal", "for_chunks", "prepare", "prepare_product"]


def prepare(formula: Formula, X: Matrix) -> PreparedRows:
    """Return the rows, arranged for the back end that suits them."""
    if current_device() == "cuda":
        return cuda.prepare(formula, X)
    if not isinstance(X, np.ndarray):
        return IndexedRows(formula, X)
    if blas_wins(formula, X):
        return BlasRows(formula, X)
    return TiledRows(formula, X)


def prepare_product(metrics: Sequence[Metric], splits: Sequence[int], X: Matrix) -> PreparedRows | None:
    """Arrange the rows for `exp(-Σ metric)` in one tile. Each later metric takes over at its feature in `splits`.

    Return None for sparse rows and on a GPU, which have no such tile.
    """
    if current_device() == "cuda" or not isinstance(X, np.ndarray):
        return None
    return TiledRows(Formula(metrics[0], decay), X, metrics[1:], splits)


def for_chunks(work: Callable[[int, int], object], X: Matrix, others: int) -> None:
    """Call `work(start, stop)` on chunks of X, each to be prepared and compared with `others` rows.

    A prepared chunk is a copy, so its size bounds the memory that a whole comparison needs.
    """
    if current_device() == "cuda":
        cuda.for_chunks(work, X)
        return
    features = max(1.0, stored_per_row(X))
    most = int(np.clip(BLOCK_VALUES / features, 256, 4096))
    for_ranges(work, X.shape[0], others * pair_cost(features, X.dtype.itemsize), step=64, most=most)


def diagonal(formula: Formula, X: Matrix) -> np.ndarray:
    """Return k(x, x) for every row. NumPy is the back end, since the work is only one pass over X."""
    with np.errstate(over="ignore", invalid="ignore"):
        if not isinstance(X, np.ndarray):
            totals = row_sums(X, formula.metric(np, X.data, X.data)).astype(X.dtype)
        else:
            totals, step = np.empty(len(X), X.dtype), max(1, BLOCK_VALUES // (8 * X.shape[1]))
            for start in range(0, len(X), step):
                chunk = X[start : start + step]
                totals[start : start + step] = formula.metric(np, chunk, chunk).sum(axis=1)
        values = formula.profile(np, totals, *formula.numbers)
    if not np.isfinite(values).all():
        raise not_finite(formula, X.dtype)
    return np.asarray(values)
