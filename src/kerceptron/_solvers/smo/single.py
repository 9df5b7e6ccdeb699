"""Running one problem to its end, for the machines that have no pairs of classes."""

from dataclasses import dataclass

import numpy as np

from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.limits import Limits
from kerceptron._solvers.smo.problem import Problem
from kerceptron._solvers.smo.solver import Solver


@dataclass(frozen=True)
class DualSolution:
    """The function `K @ dual + bias`, with one weight for each row, and how the solver ended."""

    dual: np.ndarray
    bias: float
    steps: int
    stop_reason: str


def solve_problem(problem: Problem, limits: Limits, monitor: Monitor) -> DualSolution:
    """Solve a started problem within these limits, and show its progress."""
    first, done = max(limits.tolerance, *(top - bottom for top, bottom in problem.extremes())), 0.0

    def report(violation: float) -> None:
        nonlocal done
        if monitor.update:
            done = max(done, limits.share_done(violation, first))
            monitor.report(done, limits.describe(violation))

    solver = Solver(limits.tolerance, limits.steps_for(len(problem.w)), limits.shrinking, monitor, report)
    bias = solver.solve(problem)
    return DualSolution(problem.w, bias, solver.steps, solver.stop_reason)
