"""Kernel ridge by conjugate gradients, for more rows than a direct solve can take."""

from dataclasses import replace

import numpy as np

from kerceptron._ridge.conjugate_gradients import conjugate_gradients, dots, ratio
from kerceptron._ridge.exact import stopgap_fit
from kerceptron._ridge.preconditioner import Preconditioner
from kerceptron._ridge.products import multiplier
from kerceptron._ridge.system import RidgeFit, System
from kerceptron._runtime.monitor import Monitor, OutOfTimeError

# A solve that time cuts short with more of the targets' spread in its residual than this is no model yet.
_USABLE_RESIDUAL = 0.2


def solve_iteratively(system: System, tol: float, max_iter: int, monitor: Monitor) -> RidgeFit:
    """Return the fit once each output's residual is under `tol` times its spread, or a limit is reached."""
    sides = system.right_sides()
    spreads = _spreads(system, sides)
    sides = sides / spreads
    best, best_residual = np.zeros_like(sides), sides.copy()
    error, steps, reason = np.inf, 0, "max_iter"
    try:
        precondition = Preconditioner(system, monitor.within(0, 5))
        multiply = multiplier(system, monitor)
        for solution, residual, _ in conjugate_gradients(multiply, precondition, sides):
            # The residual of conjugate gradients can jump, most of all on an indefinite kernel. The best point
            # on the line to each new solution has one that only falls.
            change = residual - best_residual
            share = -ratio(dots(best_residual, change), dots(change, change))
            best += share * (solution - best)
            best_residual += share * change
            error, steps = _longest(best_residual), steps + 1
            done = max(steps / max_iter, np.log(np.clip(error, tol, 1)) / np.log(tol))
            monitor.report(0.2 + 0.8 * done, f"residual {error:.1e}")
            if error <= tol or steps == max_iter:
                break
        if error <= tol:
            # The running residual drifts from the true one by about this much.
            drift = np.finfo(system.X.dtype).eps * precondition.trace * _longest(best)
            if drift <= tol or _longest(sides - multiply(best)) <= 10 * tol:
                reason = "converged"
    except OutOfTimeError:
        reason = "max_time"
        if error > _USABLE_RESIDUAL:
            return stopgap_fit(system, steps)
    return replace(system.fit_from(best * spreads), stop_reason=reason, n_iter=steps)


def _longest(columns: np.ndarray) -> float:
    return float(np.sqrt(dots(columns, columns).max()))


def _spreads(system: System, sides: np.ndarray) -> np.ndarray:
    """Return the length of each right side about its mean, with a floor for those that are constant."""
    peaks = np.abs(sides).max(axis=0) + np.finfo(np.float64).tiny
    scaled, outputs = sides / peaks, system.Y.shape[1]
    spreads = np.linalg.norm(scaled, axis=0)
    centred = (system.Y - system.mean()) * system.roots[:, None] / peaks[:outputs]
    spreads[:outputs] = np.maximum(np.linalg.norm(centred, axis=0), 1e-4 * spreads[:outputs])
    return np.asarray(np.where(spreads > 0, spreads * peaks, 1))
