"""Support vector regression, with epsilon or with nu.

Each row has two weights: one that lifts the function toward a target above the tube, and one that lowers it.
"""

from dataclasses import replace

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.gram import RepeatedGram, gram_for
from kerceptron._solvers.smo.limits import Limits
from kerceptron._solvers.smo.problem import Problem
from kerceptron._solvers.smo.quickest_form import quickest_form
from kerceptron._solvers.smo.single import DualSolution, solve_problem
from kerceptron.kernels import Kernel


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
        problem = Problem(gram, gradient, np.zeros(2 * count), lower, upper, count if nu else 0)
        start = np.concatenate([np.maximum(start, 0), np.minimum(start, 0)])
        if nu:
            total = nu * bounds.sum() / 2
            problem.start_with_totals(start, [total, -total])
            problem.is_cold = not start.any()
        else:
            problem.start_from(start)
        solution = solve_problem(problem, limits, monitor.share(position, len(targets)))
        dual = solution.dual[:count] + solution.dual[count:]
        solutions.append(replace(solution, dual=dual, bias=solution.bias + offset))
    return solutions
