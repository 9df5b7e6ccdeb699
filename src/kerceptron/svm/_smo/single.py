"""The machines that have no pairs of classes, so that each output is a single problem on all the rows.

In regression each row has two weights: one that lifts the function toward a target above the tube, and one that
lowers it. The one-class SVM finds the widest margin between the rows and the origin of the kernel's feature space.
"""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels import Kernel
from kerceptron.kernels._engine import Matrix
from kerceptron.svm._smo.gram import RepeatedGram, gram_for
from kerceptron.svm._smo.limits import Limits
from kerceptron.svm._smo.problem import DualProblem
from kerceptron.svm._smo.quickest_form import quickest_form
from kerceptron.svm._smo.solver import Solver


@dataclass(frozen=True)
class DualSolution:
    """The function `K @ dual + bias`, with one weight for each row, and how the solver ended."""

    dual: np.ndarray
    bias: float
    steps: int
    stop_reason: str


def _solve_problem(problem: DualProblem, limits: Limits, monitor: Monitor) -> DualSolution:
    """Return the solution of a started problem within these limits, and show its progress."""
    first, done = max(limits.tolerance, *(top - bottom for top, bottom in problem.extremes())), 0.0

    def report(violation: float) -> None:
        nonlocal done
        if monitor.update:
            done = max(done, limits.share_done(violation, first))
            monitor.report(done, limits.describe(violation))

    solver = Solver(limits.tolerance, limits.steps_for(len(problem.w)), limits.shrinking, monitor, report)
    bias = solver.solve(problem)
    return DualSolution(problem.w, bias, solver.steps, solver.stop_reason)


def solve_regression(
    kernel: Kernel,
    X: Matrix,
    targets: np.ndarray,
    bounds: np.ndarray,
    starts: np.ndarray,
    limits: Limits,
    monitor: Monitor,
    *,
    epsilon: float = 0.0,
    nu: float = 0.0,
) -> list[DualSolution]:
    """Return a solution for each target. `targets` and `starts` have shape (n_targets, n_samples).

    `bounds` is C times each row's weight. Give `epsilon`, the tube's half-width, or `nu`, which finds one.
    """
    count, solutions = X.shape[0], []
    kernel, X = quickest_form(kernel, X, limits.allowed_error(bounds.max(), count))
    gram = RepeatedGram(gram_for(kernel, X, limits.cache_bytes), np.tile(np.arange(count), 2))
    lower, upper = np.concatenate([np.zeros(count), -bounds]), np.concatenate([bounds, np.zeros(count)])
    for position, (y, start) in enumerate(zip(targets, starts, strict=True)):
        # The bias absorbs any offset, which would otherwise cost the gradient its digits.
        offset = float(np.median(y))
        gradient = np.concatenate([y - offset - epsilon, y - offset + epsilon])
        problem = DualProblem(gram, gradient, np.zeros(2 * count), lower, upper, count if nu else 0)
        start = np.concatenate([np.maximum(start, 0), np.minimum(start, 0)])
        if nu:
            total = nu * bounds.sum() / 2
            problem.start_with_totals(start, [total, -total])
            problem.is_cold = not start.any()
        else:
            problem.start_from(start)
        solution = _solve_problem(problem, limits, monitor.share(position, len(targets)))
        dual = solution.dual[:count] + solution.dual[count:]
        solutions.append(replace(solution, dual=dual, bias=solution.bias + offset))
    return solutions


def solve_one_class(
    kernel: Kernel,
    X: Matrix,
    weights: np.ndarray,
    nu: float,
    start: np.ndarray,
    limits: Limits,
    monitor: Monitor,
) -> DualSolution:
    """Return the solution whose score is negative on about a share `nu` of the rows, by weight."""
    count, total = X.shape[0], nu * weights.sum()
    kernel, X = quickest_form(kernel, X, limits.allowed_error(weights.max(), count))
    gradient, w, lower = np.zeros((3, count))
    problem = DualProblem(gram_for(kernel, X, limits.cache_bytes), gradient, w, lower, weights)
    problem.start_with_totals(start, [total])
    # With a tiny nu the whole gradient is tiny, and any start would pass.
    return _solve_problem(problem, replace(limits, tolerance=limits.tolerance * min(1.0, total)), monitor)
