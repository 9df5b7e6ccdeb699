"""Turning what callers pass into the two layouts that the engine takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from kerceptron._runtime.threads import for_ranges
from kerceptron.kernels._engine import Matrix

FLOATS = (np.float64, np.float32)


def is_ready(X: Any) -> bool:
    """Return whether X is a finite float table already. scikit-learn's check costs more than a small fit."""
    if type(X) is not np.ndarray or X.ndim != 2 or X.size == 0 or X.dtype not in FLOATS:
        return False
    if X.size < 2**16:
        return bool(np.count_nonzero(np.isfinite(X)) == X.size)
    most = 2**20 // X.shape[1] + 1
    return all(for_ranges(lambda a, b: np.isfinite(X[a:b]).all(), len(X), X.shape[1] / 2, most=most))


def canonical(X: Any) -> Matrix:
    """Return a checked matrix as contiguous rows, or as CSR with sorted indices. The caller's own is not changed."""
    if isinstance(X, np.ndarray):
        return np.ascontiguousarray(X)
    # Asking about the format caches the answer, so a new wrapper of the same arrays is asked. SciPy's constructor
    # would take longer than predicting a small batch, and a cached answer may be out of date.
    parts, X = vars(X), sparse.csr_array.__new__(sparse.csr_array)
    vars(X).update((name, part) for name, part in parts.items() if not name.startswith("_has_"))
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def as_rows(X: Any, name: str = "X") -> Matrix:
    if not is_ready(X):
        X = check_array(X, accept_sparse="csr", dtype=FLOATS, input_name=name)
    return canonical(X)


def cast(X: Matrix, dtype: Any) -> Matrix:
    return X if X.dtype == dtype else X.astype(dtype)


def same_layout(X: Matrix, Y: Matrix) -> tuple[Matrix, Matrix]:
    """Return both as they are, or both sparse if one is, so that nothing is ever made dense."""
    if isinstance(X, np.ndarray) == isinstance(Y, np.ndarray):
        return X, Y
    return sparse.csr_array(X), sparse.csr_array(Y)


def as_pair(X: Any, Y: Any) -> tuple[Matrix, Matrix]:
    if Y is None or Y is X:
        X = as_rows(X)
        return X, X
    X, Y = as_rows(X), as_rows(Y, "Y")
    if X.shape[1] != Y.shape[1]:
        raise ValueError(f"Incompatible dimension: X has {X.shape[1]} features and Y has {Y.shape[1]}.")
    dtype = np.promote_types(X.dtype, Y.dtype)
    return same_layout(cast(X, dtype), cast(Y, dtype))


def stack(parts: Sequence[Matrix]) -> Matrix:
    if not all(isinstance(part, np.ndarray) for part in parts):
        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def stored_values(X: Matrix) -> np.ndarray:
    return np.asarray(X.data if sparse.issparse(X) else X)
