"""The GPU back end. This module imports without the `cuda` extra; the others here need it."""

from collections.abc import Callable

from scipy import sparse

from kerceptron._runtime.errors import import_extra
from kerceptron.kernels._engine.formulas import Formula
from kerceptron.kernels._engine.rows import Matrix, PreparedRows, stored_per_row

# A chunk should fill the card with blocks, yet leave the host room for what its callers compute from it.
_CHUNK_ROWS = 2**18
_CHUNK_VALUES = 2**26


def prepare(formula: Formula, X: Matrix) -> PreparedRows:
    if sparse.issparse(X):
        raise ValueError(
            'device="cuda" takes dense rows only, and these are sparse. '
            'Make them dense with X.toarray(), or use device="cpu".'
        )
    import_extra("numba_cuda", "cuda")
    from kerceptron.kernels._engine.cuda.rows import CudaRows

    return CudaRows(formula, X)


def for_chunks(work: Callable[[int, int], object], X: Matrix) -> None:
    """Large chunks, from one thread: the card does the parallel work."""
    count, step = X.shape[0], int(min(_CHUNK_ROWS, 1 + _CHUNK_VALUES // max(1, stored_per_row(X))))
    for start in range(0, count, step):
        work(start, min(start + step, count))
