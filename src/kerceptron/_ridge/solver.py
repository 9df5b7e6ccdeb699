"""Kernel ridge regression: minimise `Σ weight (y - f(x))² + alpha ‖f‖²`, with an intercept that costs nothing.

Values are computed in the precision of X. No result depends on the number of threads.
"""

from dataclasses import replace

import numpy as np

from kerceptron._core.elsewhere import Elsewhere
from kerceptron._ridge.centres import solve_normal_equations
from kerceptron._ridge.exact import solve_exactly
from kerceptron._ridge.iterative import solve_iteratively
from kerceptron._ridge.linear import has_few_features, solve_linear
from kerceptron._ridge.products import is_stored
from kerceptron._ridge.system import RidgeFit, System
from kerceptron._runtime.errors import memory_bytes
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas
from kerceptron.kernels import Kernel
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine import Matrix

__all__ = ["RidgeFit", "solve_on_centres", "solve_ridge"]

EXACT_ROWS = 4000
_FEWEST_STEPS, _MOST_STEPS = 20, 1000


def solve_ridge(
    kernel: Kernel,
    X: Matrix,
    Y: np.ndarray,
    alpha: float,
    *,
    weights: np.ndarray | None = None,
    fit_intercept: bool = False,
    leave_one_out: np.ndarray | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    monitor: Monitor | None = None,
) -> RidgeFit:
    """Return the fit of Y, of shape (n_samples, n_outputs), on all the rows of positive weight.

    It is exact on few rows, or if `leave_one_out` numbers rows to predict without themselves. Otherwise
    conjugate gradients run until the residual is `tol` times Y's spread. With `max_iter=None`, they give way
    to the exact solve once they have taken about its time, if it fits in memory. A fit that runs out of time
    may rest on a sample of the rows.
    """
    system, monitor = _system(kernel, X, Y, alpha, weights, fit_intercept), monitor or Monitor()
    with serial_blas():
        if leave_one_out is not None:
            return _in_order(_with_held_out(system, X, np.asarray(leave_one_out, int), monitor))
        if has_few_features(system):
            return _in_order(solve_linear(system))
        affordable = _steps_of_an_exact_solve(system)
        if system.count <= EXACT_ROWS or affordable < _FEWEST_STEPS:
            return _in_order(solve_exactly(system, monitor))
        fit = solve_iteratively(system, tol, max_iter or int(min(affordable, _MOST_STEPS)), monitor)
        if fit.stop_reason == "max_iter" and max_iter is None and affordable < np.inf:
            exact = solve_exactly(system, monitor)
            fit = exact if exact.stop_reason == "converged" else replace(fit, stop_reason="max_time")
        return _in_order(fit)


def solve_on_centres(
    kernel: Kernel,
    X: Matrix,
    Y: np.ndarray,
    alpha: float,
    centres: int = 4000,
    *,
    weights: np.ndarray | None = None,
    fit_intercept: bool = False,
    tol: float = 2e-3,
    max_iter: int = 20,
    monitor: Monitor | None = None,
    elsewhere: Elsewhere | None = None,
) -> RidgeFit:
    """Return the best fit to all the rows whose support is `centres` random ones, to `tol` of its loss.

    The kernel must be positive semi-definite. Time is proportional to the rows times the centres.
    With rows `elsewhere`, X must be a fair sample of the whole. It supplies the centres.
    """
    system, monitor = _system(kernel, X, Y, alpha, weights, fit_intercept), monitor or Monitor()
    with serial_blas():
        if system.count <= centres and elsewhere is None:
            return _in_order(solve_exactly(system, monitor))
        return _in_order(
            solve_normal_equations(system, min(centres, system.count), tol, max_iter, monitor, elsewhere)
        )


def _system(
    kernel: Kernel, X: Matrix, Y: np.ndarray, alpha: float, weights: np.ndarray | None, fit_intercept: bool
) -> System:
    weights = np.ones(len(Y)) if weights is None else np.asarray(weights, np.float64)
    numbers = np.random.default_rng(0).permutation(np.flatnonzero(weights > 0))
    if len(numbers) == 0:
        raise ValueError("Every sample weight is zero, so there is nothing to fit.")
    unit = weights.max()  # Only the weights' ratio to alpha matters, and float32 could not hold every scale.
    roots, targets = np.sqrt(weights[numbers] / unit), Y[numbers].astype(np.float64)
    return System(kernel, X[numbers], targets, roots, numbers, float(alpha / unit), fit_intercept, unit)


def _steps_of_an_exact_solve(system: System) -> float:
    """Return about how many steps take as long as the exact solve: infinity if memory rules that out."""
    if 4 * system.count**2 > memory_bytes() / 2:
        return np.inf
    # In operations at the speed of a matrix product, for each entry of the matrix.
    step = 12 + 2 * system.Y.shape[1]
    if not is_stored(system):
        step += system.X.shape[1] + 20 if isinstance(system.X, np.ndarray) else 100
    return float(system.count / 3 / step)


def _with_held_out(system: System, X: Matrix, rows: np.ndarray, monitor: Monitor) -> RidgeFit:
    positions = np.full(X.shape[0], system.count)
    positions[system.numbers] = np.arange(system.count)
    wanted, back = np.unique(positions[rows], return_inverse=True)
    fit = solve_exactly(system, monitor, wanted[wanted < system.count])
    assert fit.held_out is not None
    assert fit.variances is not None
    held_out, variances = np.empty((len(rows), system.Y.shape[1])), np.empty(len(rows))
    fitted = back < len(fit.held_out)
    held_out[fitted], variances[fitted] = fit.held_out[back[fitted]], fit.variances[back[fitted]]
    if not fitted.all():  # Rows of no weight, or past the time limit, are held out already.
        others = X[rows[~fitted]]
        held_out[~fitted] = validated.apply(system.kernel, others, X[fit.support], fit.dual) + fit.intercept
        variances[~fitted] = validated.diagonal(system.kernel, others)  # An upper bound.
    return replace(fit, held_out=held_out, variances=variances)


def _in_order(fit: RidgeFit) -> RidgeFit:
    order = np.argsort(fit.support)
    return replace(fit, support=fit.support[order], dual=fit.dual[order])
