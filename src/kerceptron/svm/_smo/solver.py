"""SMO's outer loop: it solves a large problem by solving one part of it after another.

A part is either a working set, small enough to solve on its own kernel matrix, or a smaller problem of the same
kind (shrinking): the weights still in contention, or else the worst quarter.
"""

import math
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


@dataclass(frozen=True)
class Limits:
    """When SMO stops: the estimators' `tol`, `max_iter` (None for -1), `cache_size` in bytes, and `shrinking`."""

    tolerance: float
    most_steps: int | None
    cache_bytes: float
    shrinking: bool

    def steps_for(self, rows: int) -> int:
        """Return the step limit. The default is far beyond what a sound problem needs, but every fit ends."""
        return min(10**7, 10**5 * rows) + 200 * rows if self.most_steps is None else self.most_steps

    def allowed_error(self, bound: float, rows: int) -> float:
        """Return the error allowed in a kernel value. A gradient sums `rows` of them, each times up to `bound`."""
        return self.tolerance / max(1.0, bound) / math.sqrt(rows)

    def share_done(self, violation: float, first: float = 2.0) -> float:
        """Return the progress, from 0 at the `first` KKT violation to 1 at the tolerance, on a log scale."""
        left = math.log(max(1, violation / self.tolerance))
        return max(0, 1 - left / math.log1p(first / self.tolerance))


def _working_set_sizes(problem: DualProblem) -> tuple[int, int]:
    """Return the size of the next working set, and the size up to which a problem is solved whole instead.

    Free weights settle only together. A set that cannot hold them all is visited again and again.
    """
    if len(problem.w) <= WORKING_SET or problem.gram.has_room:
        return WORKING_SET, WORKING_SET
    free, most = count_free(problem.w, problem.lower, problem.upper), problem.gram.most_rows
    size = min(max(WORKING_SET, 3 * free), most)
    return size, min(2 * size, most)


@dataclass
class Solver:
    """Solves one problem within `most_steps`, shows its progress, and records its `steps` and `stop_reason`."""

    limits: Limits
    most_steps: int
    monitor: Monitor
    steps: int = 0
    stop_reason: str = "converged"
    _first_violation: float = 0.0
    _done: float = 0.0

    def solve(self, problem: DualProblem) -> tuple[float, float]:
        """Improve `problem.w` in place, and return the bias and margin. An early stop may leave the gradient stale."""
        ended_in = self._descend(problem, self.limits.tolerance)
        return (ended_in if len(ended_in.groups) == len(problem.groups) else problem).bias_and_margin()

    def _report(self, violation: float) -> None:
        self._first_violation = self._first_violation or violation
        self._done = max(self._done, self.limits.share_done(violation, self._first_violation))
        note = f"KKT violation {violation:.2g}, tolerance {self.limits.tolerance:.2g}"
        self.monitor.report(self._done, note)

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
            if self.monitor.update:
                self._report(violation)
            near_goal, rows = max(goal, violation / 10), None
            size, whole = _working_set_sizes(problem)
            if self.limits.shrinking and count > whole and not problem.gram.has_room:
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
                if _FLOAT64_ROUNDING * np.abs(w * diagonal).max() > max(goal, self.limits.tolerance):
                    # The gradient's rounding exceeds what is asked of it.
                    self.stop_reason = "no_improvement"
                    break
        return problem.move(rows, w)
