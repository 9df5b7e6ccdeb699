"""scikit-learn's kernel functions, with its signatures and defaults, on Kerceptron's engine.

The result is float32 when both inputs are, and float64 otherwise.

>>> rbf_kernel([[1.7e9]], [[1.7e9 + 1]]).round(6).tolist()
[[0.367879]]
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise as scikit_pairwise

from kerceptron import kernels
from kerceptron._runtime import arguments
from kerceptron._runtime.config import own_config, require_cpu
from kerceptron.kernels._inputs import as_pair, as_rows
from kerceptron.kernels._resolve import LEFT_TO_SCIKIT_LEARN

__all__ = [
    "chi2_kernel",
    "laplacian_kernel",
    "linear_kernel",
    "pairwise_kernels",
    "polynomial_kernel",
    "rbf_kernel",
    "sigmoid_kernel",
]


def _matrix(kind: type[kernels.Kernel], X: Any, Y: Any, gamma: float | None, **numbers: float) -> np.ndarray:
    if gamma is None:
        X = X if getattr(X, "ndim", 0) == 2 and X.shape[1] else as_rows(X)  # The kernel checks the values.
        gamma = 1 / X.shape[1]
    return kind(gamma=gamma, **numbers)(X, Y)


def linear_kernel(X: Any, Y: Any = None, dense_output: bool = True) -> Any:
    """`x·z`. With `dense_output=False`, two sparse inputs give a sparse result."""
    if not dense_output and sparse.issparse(X) and (Y is None or sparse.issparse(Y)):
        require_cpu("A product of sparse rows")
        A, B = as_pair(X, Y)
        return sparse.csr_matrix(A @ B.T) if sparse.isspmatrix(X) else A @ B.T
    return kernels.Linear()(X, Y)


def polynomial_kernel(
    X: Any, Y: Any = None, degree: float = 3, gamma: float | None = None, coef0: float = 1
) -> np.ndarray:
    """`(gamma x·z + coef0) ** degree`. `gamma=None` is 1 / features."""
    return _matrix(kernels.Polynomial, X, Y, gamma, degree=degree, coef0=coef0)


def sigmoid_kernel(X: Any, Y: Any = None, gamma: float | None = None, coef0: float = 1) -> np.ndarray:
    """`tanh(gamma x·z + coef0)`. `gamma=None` is 1 / features."""
    return _matrix(kernels.Sigmoid, X, Y, gamma, coef0=coef0)


def rbf_kernel(X: Any, Y: Any = None, gamma: float | None = None) -> np.ndarray:
    """`exp(-gamma ‖x - z‖₂²)`. `gamma=None` is 1 / features."""
    return _matrix(kernels.RBF, X, Y, gamma)


def laplacian_kernel(X: Any, Y: Any = None, gamma: float | None = None) -> np.ndarray:
    """`exp(-gamma ‖x - z‖₁)`. `gamma=None` is 1 / features."""
    return _matrix(kernels.Laplacian, X, Y, gamma)


def chi2_kernel(X: Any, Y: Any = None, gamma: float = 1.0) -> np.ndarray:
    """`exp(-gamma Σ (xᵢ - zᵢ)² / (xᵢ + zᵢ))`, for non-negative data."""
    return kernels.Chi2(gamma=gamma)(X, Y)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "linear": linear_kernel,
    "poly": polynomial_kernel,
    "polynomial": polynomial_kernel,
    "sigmoid": sigmoid_kernel,
    "rbf": rbf_kernel,
    "laplacian": laplacian_kernel,
    "chi2": chi2_kernel,
}
_METRICS = (*_FUNCTIONS, *LEFT_TO_SCIKIT_LEARN, "precomputed")


def pairwise_kernels(
    X: Any,
    Y: Any = None,
    metric: Any = "linear",
    *,
    filter_params: bool = False,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Any:
    """Return the matrix of the kernel that `metric` names, or of a kernel object.

    "cosine", "additive_chi2", "precomputed" and a callable on two single rows are passed on to
    scikit-learn. `filter_params` drops the keywords that the kernel does not take. `n_jobs=None` uses
    the configured threads, which are all cores by default.
    """
    if isinstance(metric, kernels.Kernel):
        function = metric.__call__
    elif callable(metric) or arguments.choice("metric", metric, _METRICS) not in _FUNCTIONS:
        require_cpu(f"The metric {metric!r}")
        return scikit_pairwise.pairwise_kernels(
            X, Y, metric, filter_params=filter_params, n_jobs=n_jobs, **kwds
        )
    else:
        function = _FUNCTIONS[metric]
    if filter_params:
        kwds = {name: value for name, value in kwds.items() if name in inspect.signature(function).parameters}
    with own_config(threads=n_jobs):
        return function(X, Y, **kwds)
