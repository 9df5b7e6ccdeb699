"""Kernel ridge regression: minimise `Σ weight (y - f(x))² + alpha ‖f‖²`, with an intercept that costs nothing.

Values are computed in the precision of X. No result depends on the number of threads.
"""

from dataclasses import replace

import numpy as np

from kerceptron._core.batch import Elsewhere
from kerceptron._ridge.centres import solve_on_centres
from kerceptron._ridge.exact import has_few_features, solve_exactly, solve_linear
from kerceptron._ridge.iterative import solve_iteratively
from kerceptron._ridge.products import is_stored
from kerceptron._ridge.system import RidgeFit, System
from kerceptron._runtime.errors import memory_bytes
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas

EXACT_ROWS = 4000
_FEWEST_STEPS, _MOST_STEPS = 20, 1000
# Conjugate gradients stop once each residual is this share of its target's spread.
_TOLERANCE = 1e-6


def solve_ridge(system: System, monitor: Monitor, elsewhere: Elsewhere | None = None) -> RidgeFit:
    """Return the fit on all the rows. One that runs out of time may rest on a sample of them.

    It is exact on few rows. Otherwise conjugate gradients run, and give way to the exact solve once they have
    taken about its time, if it fits in memory. With rows `elsewhere`, only a bounded number have a weight.
    """
    with serial_blas():
        if elsewhere:
            return solve_on_centres(system, elsewhere.centres, monitor, elsewhere)
        if has_few_features(system):
            return solve_linear(system)
        affordable = _steps_of_an_exact_solve(system)
        if system.count <= EXACT_ROWS or affordable < _FEWEST_STEPS:
            return solve_exactly(system, monitor)
        fit = solve_iteratively(system, _TOLERANCE, int(min(affordable, _MOST_STEPS)), monitor)
        if fit.stop_reason == "max_iter" and affordable < np.inf:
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
