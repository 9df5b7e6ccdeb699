"""Kernel ridge by a direct solve, with leave-one-out errors in closed form."""

import threading
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError

from kerceptron._ridge.cholesky import BLOCK, Cholesky, add_ridge
from kerceptron._ridge.system import RidgeFit, System
from kerceptron._runtime.config import current_device
from kerceptron._runtime.errors import require_memory
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Linear
from kerceptron.kernels import _validated as validated
from kerceptron.kernels._engine.rows import blocks

# Past this condition number, a solution is mostly rounding.
_SINGULAR = 1e13
# So few rows take about a tenth of a second by any method.
_QUICK_ROWS = 768
# Rows times features squared. One call into LAPACK must return in time for Ctrl-C.
_MOST_WORK = 10**9
_EPSILON = np.finfo(np.float64).eps


def solve_exactly(system: System, monitor: Monitor, *, leave_one_out: bool = False) -> RidgeFit:
    """Return the exact fit: of all the rows, or of as many as there was time for."""
    count = system.count
    require_memory(4 * count**2, f"An exact solve of {count:,} rows", "Use fewer rows.")
    try:
        factor = _factorise(system, monitor)
    except LinAlgError:
        if system.X.dtype == np.float32:
            precise = replace(system, X=system.X.astype(np.float64))
            return solve_exactly(precise, monitor, leave_one_out=leave_one_out)
        held_out = np.arange(count if leave_one_out else 0)
        system, solution, inverse_diagonal = _solve_indefinite(system, held_out, monitor)
    else:
        system = system.head(factor.count)
        solution = factor.solve(system.right_sides())
        inverse_diagonal = factor.inverse_diagonal(system) if leave_one_out else np.empty(0)
    fit = replace(system.fit_from(solution), stop_reason="converged" if system.count == count else "max_time")
    if not leave_one_out:
        return fit
    if system.fit_intercept:
        inverse_diagonal = inverse_diagonal - solution[:, -1] ** 2 / (solution[:, -1] @ system.roots)
    # The search skips a cell whose errors are not finite.
    with np.errstate(divide="ignore", invalid="ignore"):
        return replace(fit, held_out_errors=fit.dual / (inverse_diagonal * system.roots**2)[:, None])


def stopgap_fit(system: System, steps: int = 0) -> RidgeFit:
    """Return the fit on a few rows, for a solver whose time ran out before it had a model."""
    return replace(solve_exactly(system.head(_QUICK_ROWS), Monitor()), stop_reason="max_time", n_iter=steps)


def _factorise(system: System, monitor: Monitor) -> Cholesky:
    prepared = system.map(system.prepare, blocks(system.count, BLOCK))

    def entries(rows: slice, columns: slice) -> np.ndarray:
        block = system.block(rows, columns, prepared[columns.start // BLOCK])
        return add_ridge(block, rows, columns, system.alpha)

    return Cholesky(system, entries, system.count, system.X.dtype, monitor)


def _solve_indefinite(
    system: System, wanted: np.ndarray, monitor: Monitor
) -> tuple[System, np.ndarray, np.ndarray]:
    """Return the system that was solved in time, its solution, and its inverse's diagonal at `wanted`."""
    count, everything = system.count, slice(0, system.count)
    what = f"The kernel is singular or indefinite on these {count:,} rows, and solving that"
    require_memory(32 * count**2, what, "Raise alpha, or use fewer rows.")
    strip = partial(system.block, columns=everything, prepared=system.prepare(everything))
    matrix = add_ridge(
        np.vstack(system.map(strip, blocks(count, BLOCK))), everything, everything, system.alpha
    )
    if system.fit_intercept:
        # This changes no solution whose dual sums to 0, and it puts the constant in a singular matrix's range.
        matrix += np.outer(system.roots, system.roots * (np.abs(matrix.diagonal()).mean() or 1))
    result: Future[tuple[np.ndarray, np.ndarray]] = Future()

    def solve() -> None:
        try:
            result.set_result(_least_squares(matrix, system.right_sides(), wanted))
        except BaseException as error:
            result.set_exception(error)

    # LAPACK cannot be interrupted, so it runs on a thread that Ctrl-C and the clock can leave behind.
    threading.Thread(target=solve, daemon=True).start()
    while not wait([result], timeout=0.05).done:
        if monitor.out_of_time() and count > _QUICK_ROWS:
            return _solve_indefinite(system.head(_QUICK_ROWS), wanted[wanted < _QUICK_ROWS], monitor)
    return system, *result.result()


def _least_squares(
    matrix: np.ndarray, sides: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the shortest least-squares solution, and the pseudo-inverse's diagonal at `wanted`."""
    # A random right side shows how singular the matrix is, whatever the targets are.
    probe = np.random.default_rng(0).standard_normal((len(matrix), 1))
    units = np.arange(len(matrix))[:, None] == wanted
    try:
        solved = np.linalg.solve(matrix, np.hstack([sides, units, probe]))
        if np.abs(solved[:, -1]).max() * np.abs(matrix).sum(axis=1).max() < _SINGULAR:
            return solved[:, : sides.shape[1]], solved[wanted, sides.shape[1] + np.arange(len(wanted))]
    except LinAlgError:
        pass
    values, vectors = np.linalg.eigh(matrix)
    kept = np.abs(values) > np.abs(values).max() / _SINGULAR
    inverses = np.divide(1, values, out=np.zeros(len(values)), where=kept)
    return vectors @ (inverses[:, None] * (vectors.T @ sides)), vectors[wanted] ** 2 @ inverses


def has_few_features(system: System) -> bool:
    if type(system.kernel) is not Linear or not isinstance(system.X, np.ndarray) or current_device() != "cpu":
        return False
    rows, features = system.X.shape
    return features < rows and rows * features**2 <= _MOST_WORK


def solve_linear(system: System) -> RidgeFit:
    """Return the linear kernel's fit on narrow dense rows, from their singular values.

    The kernel matrix would square their condition number, which unscaled features or `alpha=0` cannot afford.
    """
    roots, X, offset = system.roots[:, None], system.X.astype(np.float64), system.offset()
    reach = validated.diagonal(system.kernel, X).max()  # It also refuses rows that overflow.
    centre = np.average(X, axis=0, weights=system.roots**2) * system.fit_intercept
    directions, sizes, _ = np.linalg.svd((X - centre) * roots, full_matrices=False)
    kept = sizes > _EPSILON * len(X) * reach**0.5
    directions, sizes = directions[:, kept], sizes[kept, None]
    targets = (system.Y - offset) * roots
    along = directions.T @ targets
    solution = directions @ (along / (sizes**2 + system.alpha))
    # The rest of the dual cancels in every prediction. It is left out where its rounding would not.
    if system.alpha * 1e-6 > _EPSILON * reach * len(X) ** 0.5:
        solution += (targets - directions @ along) / system.alpha
    dual = solution * roots
    return RidgeFit(system.numbers, dual, offset - centre @ (X.T @ dual))
