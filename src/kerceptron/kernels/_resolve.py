"""From SVC's kernel arguments to a kernel object."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from kerceptron._runtime import arguments
from kerceptron.kernels import _engine
from kerceptron.kernels._base import Kernel
from kerceptron.kernels._engine import Formula, Matrix, formulas
from kerceptron.kernels._foreign import CallableKernel, Precomputed
from kerceptron.kernels._inputs import cast, same_layout, stored_values
from kerceptron.kernels._standard import BY_NAME, FormulaKernel

# A mean distance is measured from every row to this many.
LANDMARKS = 32
LEFT_TO_SCIKIT_LEARN = ("cosine", "additive_chi2")


def resolve_kernel(kernel: Any, gamma: Any, degree: Any, coef0: Any, X: Matrix | None) -> Kernel:
    """Return a new kernel object, with gamma fixed on these rows. With None for X, return one of its kind."""
    if not callable(kernel) or isinstance(kernel, type):
        names = (*BY_NAME, "polynomial", "precomputed")
        arguments.choice("kernel (unless a kernel object or a callable)", kernel, names)
    if isinstance(gamma, str):
        arguments.choice("gamma (unless a number)", gamma, ("scale", "auto"))
    else:
        arguments.number("gamma", gamma, at_least=0)
    arguments.number("degree", degree, at_least=0)
    arguments.number("coef0", coef0)
    if isinstance(kernel, Kernel):
        return deepcopy(kernel)
    if callable(kernel):
        return CallableKernel(kernel)
    if kernel == "precomputed":
        return Precomputed()
    resolved = BY_NAME["poly" if kernel == "polynomial" else kernel]()
    if X is None:
        return resolved
    if hasattr(resolved, "gamma") and isinstance(gamma, str):
        gamma = _scale(resolved, X) if gamma == "scale" else 1 / X.shape[1]
    numbers = {"gamma": gamma, "degree": degree, "coef0": coef0}
    return type(resolved)(**{name: numbers[name] for name in vars(resolved)})


def scikit_learns_kernel(
    kernel: Any, gamma: Any, degree: Any, coef0: Any, keywords: dict[str, Any] | None, X: Matrix | None
) -> Kernel:
    """Return the kernel for the arguments of scikit-learn's `KernelRidge`. With None for X, return one of its kind.

    There a callable takes two single rows and the `keywords`, and `gamma=None` is the kernel function's default.
    """
    from sklearn.metrics.pairwise import pairwise_kernels

    if not isinstance(keywords, dict | None):
        raise ValueError(f"kernel_params must be a dict or None, not {keywords!r}.")
    if callable(kernel) and not isinstance(kernel, (Kernel, type)):
        return CallableKernel(partial(pairwise_kernels, metric=kernel, **(keywords or {})))
    if keywords and X is not None:
        ignored = "kernel_params is ignored, because the kernel is no callable. Use gamma, degree and coef0."
        warnings.warn(ignored, stacklevel=5)
    name = kernel if isinstance(kernel, str) else ""
    if name in LEFT_TO_SCIKIT_LEARN:
        return CallableKernel(partial(pairwise_kernels, metric=kernel))
    gamma = (1.0 if name == "chi2" else "auto") if gamma is None else gamma
    return resolve_kernel(kernel, gamma, degree, coef0, X)


def has_distinct_rows(X: Matrix) -> bool:
    """Return whether any two rows differ."""
    return bool((X[1:] != X[:-1]).sum())


def _scale(kernel: FormulaKernel, X: Matrix) -> float:
    return scale_gamma(
        kernel,
        lambda: X.shape[1] * moments(X)[1],
        lambda metric: mean_distance(metric, X[:: -(-X.shape[0] // LANDMARKS)], X),
    )


def scale_gamma(
    kernel: FormulaKernel, total_variance: Callable[[], float], distance: Callable[[formulas.Metric], float]
) -> float:
    """Return the gamma that "scale" means: 2 over the mean distance between rows.

    For squared distances and dot products that is SVC's 1 / (features * variance).
    """
    metric = kernel._steps[0]
    with np.errstate(over="ignore", invalid="ignore"):
        scale = total_variance() if metric in (formulas.dot, formulas.squared_l2) else distance(metric) / 2
    if not np.isfinite(scale):
        raise ValueError('The spread of X overflows, so gamma="scale" has no value. Scale the features.')
    return float(1 / scale) if scale > 1e-300 else 1.0


def moments(X: Matrix) -> tuple[float, float]:
    """Return the mean and variance of all values. Measured from one of them, both are exact for a constant."""
    values, size = stored_values(X).ravel(), X.shape[0] * X.shape[1]
    origin = np.float64(0 if sparse.issparse(X) and len(values) < size else values[0])
    total = squares = np.float64(0)
    for start in range(0, len(values), 2**15):
        offsets = values[start : start + 2**15] - origin
        total, squares = total + offsets.sum(), squares + np.einsum("i,i", offsets, offsets)
    return float(origin + total / size), float(squares / size - (total / size) ** 2)


def mean_distance(metric: formulas.Metric, few: Matrix, X: Matrix) -> float:
    X, few = same_layout(X, cast(few, np.float64))
    distance = Formula(metric, formulas.identity)
    shares, means = np.full((few.shape[0], 1), 1 / few.shape[0]), np.empty(X.shape[0])

    def measure(start: int, stop: int) -> None:
        means[start:stop] = _engine.prepare(distance, cast(X[start:stop], np.float64)).apply(few, shares)[0]

    _engine.for_chunks(measure, X, few.shape[0])
    return float(means.mean())
