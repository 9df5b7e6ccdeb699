"""Kernel ridge on a learned lift, with scores of rows that neither had seen."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kerceptron._allowance import allowance
from kerceptron._columns import Columns
from kerceptron._functions.expansion import KernelExpansion, as_vectors
from kerceptron._solvers.lift.learning import EXACT_ROWS, FEW_ROWS, WIDE, LiftFit, learn_lift
from kerceptron._solvers.lift.other_rows import OtherRows
from kerceptron._solvers.lift.sample import Sample
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.ridge import RidgeFit, solve_on_centres, solve_ridge
from kerceptron._threads import for_each, free_threads, serial_blas
from kerceptron.kernels._split import LaplacianTimesRBF

# Beyond this many rows, the model rests on a fixed number of them, and time grows only in proportion.
MOST_VECTORS = 25_000
# The solver's residual must be small beside the noise, or the held-out errors would not be the final model's.
RESIDUAL_OVER_NOISE, LARGEST_RESIDUAL, MOST_STEPS = 0.05, 0.02, 50
CENTRES = 3500


@dataclass(frozen=True, eq=False)
class ModelFit:
    """`held_out` has the scores of the rows of `folds`, in that order. `lifted` has every training row."""

    lifts: LiftFit
    lifted: np.ndarray
    ridge: KernelExpansion
    folds: list[np.ndarray]
    held_out: np.ndarray
    stop_reason: str

    @property
    def held_rows(self) -> np.ndarray:
        return np.concatenate(self.folds)


def fit_model(
    X: Columns,
    sample: Sample,
    strata: np.ndarray,
    random: np.random.Generator,
    monitor: Monitor,
    beyond: OtherRows | None = None,
) -> ModelFit:
    with serial_blas(), allowance(0):  # Even on few rows, the descents take too many steps to go uncompiled.
        lifts = learn_lift(X, sample, strata, random, monitor.share(0, 3))
        folds = [rows for rows, _ in lifts.folds]
        lifted = lifts.average.lifted(lifts.features)
        solve = partial(beyond.solve, X, lifts.average.lift) if beyond else _solve
        if len(X) <= EXACT_ROWS:
            held_out = leave_one_out(lifts, sample, monitor.share(1, 3))
        else:
            # On a wide table, part of the rows must do for the model that is only there to be judged.
            is_wide = lifted.shape[1] > 2 * WIDE and len(X) <= MOST_VECTORS
            others = sample.weights * (sample.groups < (EXACT_ROWS if is_wide else np.inf))
            others[folds[0]] = 0
            time = monitor.share(1, 3 if len(X) <= MOST_VECTORS else 2)
            fit = solve(lifted, replace(sample, weights=others), lifts.average.noise, time)
            held_out = expansion_of(fit, lifted).scores(lifted[folds[0]])
        if len(X) <= MOST_VECTORS:  # Among more rows, the few held out are not worth a second solve.
            fit = solve(lifted, sample, lifts.average.noise, monitor.share(2, 3))
    reason = "converged" if lifts.finished and fit.stop_reason != "max_time" else "max_time"
    return ModelFit(lifts, lifted, expansion_of(fit, lifted), folds, held_out, reason)


def expansion_of(fit: RidgeFit, lifted: np.ndarray) -> KernelExpansion:
    kernel = LaplacianTimesRBF(lifted.shape[1] // 2)
    precision = "float32" if len(lifted) >= 1000 else "float64"
    dual = np.ascontiguousarray(fit.dual.T, np.float64)
    return KernelExpansion(
        kernel, fit.support, as_vectors(lifted[fit.support]), dual, fit.intercept, precision
    )


def _solve(lifted: np.ndarray, sample: Sample, noise: float, monitor: Monitor) -> RidgeFit:
    problem = LaplacianTimesRBF(lifted.shape[1] // 2), lifted, sample.Y, noise
    if len(lifted) > MOST_VECTORS:
        return solve_on_centres(*problem, CENTRES, weights=sample.weights, monitor=monitor)
    tol = min(RESIDUAL_OVER_NOISE * noise**0.5, LARGEST_RESIDUAL)
    return solve_ridge(*problem, weights=sample.weights, tol=tol, max_iter=MOST_STEPS, monitor=monitor)


def leave_one_out(lifts: LiftFit, sample: Sample, monitor: Monitor, noise: float | None = None) -> np.ndarray:
    """Return each fold's scores under its own lift, by ridge on all the other rows.

    `noise` is the penalty, by default the one learned with that lift.
    """
    count, scores = len(lifts.folds), {}
    has_company = np.bincount(sample.groups)[sample.groups] > 1
    # A large solve can use more threads than there are folds.
    at_once = 1 if len(sample) > FEW_ROWS and free_threads() > count else free_threads()

    def score(turn: int) -> None:
        rows, learned = lifts.folds[turn]
        weights = sample.weights.copy()
        weights[rows[has_company[rows]]] = 0  # Or the rest of its group would vouch for a row.
        scores[turn] = solve_ridge(
            LaplacianTimesRBF(learned.lift.width),
            learned.lifted(lifts.features),
            sample.Y,
            noise or learned.noise,
            weights=weights,
            leave_one_out=rows,
            monitor=replace(monitor.share(turn, count, at_once), update=None),
        ).held_out

    for_each(score, range(count), at_once)
    return np.vstack([np.asarray(scores[turn]) for turn in range(count)])
