"""Kernel ridge regression: minimise `Σ weight (y - f(x))² + alpha ‖f‖²`, with an intercept that costs nothing.

Values are computed in the precision of X. No result depends on the number of threads.
"""

from dataclasses import replace

import numpy as np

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
    system, monitor = System.of(kernel, X, Y, alpha, weights, fit_intercept), monitor or Monitor()
    with serial_blas():
        if leave_one_out is not None:
            return _with_held_out(system, X, np.asarray(leave_one_out, int), monitor)
        if has_few_features(system):
            return solve_linear(system)
        affordable = _steps_of_an_exact_solve(system)
        if system.count <= EXACT_ROWS or affordable < _FEWEST_STEPS:
            return solve_exactly(system, monitor)
        fit = solve_iteratively(system, tol, max_iter or int(min(affordable, _MOST_STEPS)), monitor)
        if fit.stop_reason == "max_iter" and max_iter is None and affordable < np.inf:
            exact = solve_exactly(system, monitor)
            fit = exact if exact.stop_reason == "converged" else replace(fit, stop_reason="max_time")
        return fit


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
    held_out, fitted = np.empty((len(rows), system.Y.shape[1])), back < len(fit.held_out)
    held_out[fitted] = fit.held_out[back[fitted]]
    if not fitted.all():  # Rows of no weight, or past the time limit, are held out already.
        others = X[rows[~fitted]]
        held_out[~fitted] = validated.apply(system.kernel, others, X[fit.support], fit.dual) + fit.intercept
    return replace(fit, held_out=held_out)
