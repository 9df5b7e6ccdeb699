"""The one-class SVM: the widest margin between the rows and the origin of the kernel's feature space."""

from dataclasses import replace

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.gram import gram_for
from kerceptron._solvers.smo.limits import Limits
from kerceptron._solvers.smo.problem import Problem
from kerceptron._solvers.smo.quickest_form import quickest_form
from kerceptron._solvers.smo.single import DualSolution, solve_problem
from kerceptron.kernels import Kernel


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
    problem = Problem(gram_for(kernel, X, limits.cache_bytes), gradient, w, lower, weights)
    problem.start_with_totals(start, [total])
    # With a tiny nu the whole gradient is tiny, and any start would pass.
    return solve_problem(problem, replace(limits, tolerance=limits.tolerance * min(1.0, total)), monitor)
