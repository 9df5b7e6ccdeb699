"""SMO's outer loop: it solves a large problem by solving one part of it after another.

A part is either a working set, small enough to solve on its own kernel matrix, or a smaller problem of the same
kind (shrinking): the weights still in contention, or else the worst quarter.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._engine.rows import add_weighted_rows
from kerceptron.svm._smo.gram import WORKING_SET
from kerceptron.svm._smo.kkt import count_free
from kerceptron.svm._smo.newton import take_newton_steps
from kerceptron.svm._smo.pair_steps import steps_before_newton, take_pair_steps
from kerceptron.svm._smo.problem import DualProblem

# On one working set, between looks at the clock and at the other weights.
_STEPS_AT_ONCE = 50_000
_FLOAT64_ROUNDING = 2.0**-53


def _working_set_sizes(problem: DualProblem) -> tuple[int, int]:
    """Return the size of the next working set, and the size up to which a problem is solved whole instead.

    Free weights settle only together. A set that cannot hold them all is visited again and again.
    """
    if len(problem.w) <= WORKING_SET or problem.gram.has_room:
        return WORKING_SET, WORKING_SET
    size = min(
        max(WORKING_SET, 3 * count_free(problem.w, problem.lower, problem.upper)), problem.gram.most_rows
    )
    return size, min(2 * size, problem.gram.most_rows)


@dataclass
class Solver:
    """Solves one problem, and records its `steps` and `stop_reason`. `on_violation` hears of its progress."""

    tolerance: float
    most_steps: int
    shrinking: bool
    monitor: Monitor
    on_violation: Callable[[float], None]
    steps: int = 0
    stop_reason: str = "converged"
    margin: float = 0.0

    def solve(self, problem: DualProblem) -> float:
        """Improve `problem.w` in place, and return the bias. After an early stop, the gradient may be stale."""
        ended_in = self._descend(problem, self.tolerance)
        if problem.split:
            ended_in = ended_in if len(ended_in.groups) == 2 else problem
            self.margin = ended_in.margin()
        return ended_in.bias()

    def _must_stop(self) -> bool:
        if self.steps >= self.most_steps:
            self.stop_reason = "max_iter"
        elif self.steps and self.monitor.out_of_time():
            self.stop_reason = "max_time"
        return self.stop_reason != "converged"

    def _descend(self, problem: DualProblem, goal: float) -> DualProblem:
        """Bring the KKT violation down to `goal`. Return `problem` or, after an early stop, the part at hand."""
        count, moved = len(problem.w), np.empty(0, np.intp)
        sample_first = count > 4 * WORKING_SET and (problem.is_cold or not problem.w.any())
        while True:
            extremes = problem.extremes()
            violation = max(top - bottom for top, bottom in extremes)
            if violation <= goal or self._must_stop():
                return problem
            self.on_violation(violation)
            near_goal, rows = max(goal, violation / 10), None
            size, whole = _working_set_sizes(problem)
            if self.shrinking and count > whole and not problem.gram.has_room:
                if sample_first:
                    # At first every row is a violator. A sample's rough solution clears most of them.
                    rows, near_goal, sample_first = np.arange(0, count, 4), max(goal, violation / 16), False
                elif np.count_nonzero(contenders := problem.contenders(extremes)) <= max(count // 2, whole):
                    rows = np.flatnonzero(contenders)
                elif count > 4 * size:
                    # A weight moves many times before it settles, and each move here costs the whole gradient.
                    rows = problem.working_set(moved, count // 4)
            if rows is not None:
                part = problem.among(rows)
                ended_in = self._descend(part, near_goal)
                if self.stop_reason != "converged":
                    problem.w[rows] = part.w  # Updating the whole gradient would overrun the time limit.
                    return ended_in
                moved = problem.move(rows, part.w)
                continue
            if count <= whole:
                moved = self._improve(problem, np.arange(count), goal)
            else:
                moved = self._improve(problem, problem.working_set(moved, size), near_goal)
            if len(moved) == 0:
                self.stop_reason = "no_improvement"

    def _improve(self, problem: DualProblem, rows: np.ndarray, goal: float) -> np.ndarray:
        """Solve a working set on its own kernel matrix, and return the rows that moved."""
        gradient, w, lower, upper = problem.arrays(rows)
        K, split = problem.gram.block(rows), int(rows.searchsorted(problem.split))
        diagonal, last_step = K.diagonal().copy(), min(self.steps + _STEPS_AT_ONCE, self.most_steps)
        counted, effort = w.copy(), 0

        def update_gradient() -> None:
            add_weighted_rows(gradient[None], K, np.arange(len(w)), (counted - w)[:, None])
            counted[:] = w

        while allowed := min(steps_before_newton(len(w)), last_step - self.steps):
            # The inner loop's violation is rounded, so it aims a little lower.
            steps = take_pair_steps(K, None, diagonal, gradient, w, lower, upper, split, 0.95 * goal, allowed)
            self.steps, effort = self.steps + steps, effort + steps * len(w)
            if steps < allowed:
                break
            update_gradient()
            # Newton's cost is cubic in the free weights, so it waits until SMO has spent about as much.
            if 8 * effort > np.count_nonzero((lower < w) & (w < upper)) ** 3:
                self.steps += take_newton_steps(K, gradient, w, lower, upper, split, last_step - self.steps)
                update_gradient()
                effort = 0
                if _FLOAT64_ROUNDING * np.abs(w * diagonal).max() > max(goal, self.tolerance):
                    # The gradient's rounding exceeds what is asked of it.
                    self.stop_reason = "no_improvement"
                    break
        return problem.move(rows, w)
