"""The quickest way to a problem's kernel values: dense rows where few values are zero, and an expanded RBF kernel.

`|x|² - 2 x·z + |z|²` takes half the arithmetic of `|x - z|²`, but cancels for rows far from their centre. So only a
solver uses it, and only within its allowed error.
"""

import numpy as np
from scipy import sparse

from kerceptron._runtime.config import current_device
from kerceptron.kernels import RBF, Kernel, _engine
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Formula, Matrix, PreparedRows, formulas

# Below these, it would not repay its two extra columns, or compiling it.
_LEAST_FEATURES = 8
_LEAST_ROWS = 4000
# From this share of stored values, a dense copy is quicker, and takes under four times the memory.
_DENSE_SHARE = 0.2


class _ExpandedRBF(Kernel):
    """On rows `(x, |x|², 1)`, whose dot products with `(-2 z, 1, |z|²)` are the squared distances."""

    def __init__(self, kernel: RBF) -> None:
        self.kernel = kernel

    def _prepare(self, X: Matrix) -> PreparedRows:
        partners = -2 * X
        partners[:, -2], partners[:, -1] = 1, X[:, -2]
        return _engine.prepare(Formula(formulas.dot, formulas.decay, float(self.kernel.gamma)), partners)

    def _diagonal(self, X: Matrix) -> np.ndarray:
        return np.ones(len(X), X.dtype)

    def _is_costly(self, X: Matrix) -> bool:
        return validated.is_costly(self.kernel, X)


def quickest_form(kernel: Kernel, X: Matrix, allowed_error: float) -> tuple[Kernel, Matrix]:
    """Return a kernel and rows with the same matrix as these, to within `allowed_error` for a typical value."""
    if current_device() != "cpu" or validated.formula_of(kernel) is None:
        return kernel, X
    if sparse.issparse(X) and X.nnz >= _DENSE_SHARE * X.shape[0] * X.shape[1]:
        X = X.toarray()
    if not (isinstance(kernel, RBF) and isinstance(X, np.ndarray)):
        return kernel, X
    if len(X) < _LEAST_ROWS or X.shape[1] < _LEAST_FEATURES:
        return kernel, X
    rows = np.ones((len(X), X.shape[1] + 2), X.dtype)
    with np.errstate(over="ignore", invalid="ignore"):
        centred = np.subtract(X, X.mean(axis=0, dtype=np.float64).astype(X.dtype), out=rows[:, :-2])
        rows[:, -2] = norms = np.einsum("ij,ij->i", centred, centred, dtype=np.float64)
        error = np.finfo(X.dtype).eps * kernel.gamma * np.sqrt(np.mean(norms**2))
    return (_ExpandedRBF(kernel), rows) if error <= allowed_error else (kernel, X)
