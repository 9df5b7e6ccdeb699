"""The widest margin between two classes, by solving one part of the rows after another.

`pair_steps` states the problem. A part is either a working set, small enough to solve on its own matrix,
or a smaller problem of the same kind: the rows still in contention, or else the worst quarter.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.gram import Gram
from kerceptron._solvers.smo.pair_steps import take_pair_steps
from kerceptron._solvers.smo.working_set import count_contenders, extremes, is_contender, next_working_set

WORKING_SET = 512
# A call into compiled code must return in time for Ctrl-C.
_STEPS_AT_ONCE = 50_000


@dataclass
class Problem:
    gram: Gram
    residual: np.ndarray
    w: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.residual, self.w, self.lower, self.upper

    def among(self, rows: np.ndarray) -> "Problem":
        """The same problem with all other rows held still."""
        return Problem(self.gram.among(rows), *(array[rows] for array in self.arrays))

    def move(self, rows: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Give these rows new weights, update every residual, and return the rows that moved."""
        changed = np.flatnonzero(w != self.w[rows])
        moved = rows[changed]
        if len(moved):
            self.residual -= self.gram.times(moved, w[changed] - self.w[moved])
            self.w[moved] = w[changed]
        return moved

    def start_from(self, w: np.ndarray) -> None:
        """Start from another solution, scaled to fit these bounds. `residual` must still be y."""
        if len(rows := np.flatnonzero(w)) == 0:
            return
        w, bounds = w[rows], np.where(w[rows] > 0, self.upper[rows], self.lower[rows])
        sums, reach = self.gram.times(rows, w), float((bounds / w).min())
        # After C has grown, rows that sat at the old bound mostly belong at the new one. Scale up if that gains.
        gains = 1 < reach < np.inf and self.residual[rows] @ w > (1 + reach) / 2 * (sums[rows] @ w)
        scale = reach if reach < 1 or gains else 1.0
        self.w[rows] = np.where(scale * w / bounds > 1 - 1e-12, bounds, scale * w)
        self.residual -= scale * sums

    def bias(self) -> float:
        free = (self.lower < self.w) & (self.w < self.upper)
        return float(self.residual[free].mean() if free.any() else sum(extremes(*self.arrays)) / 2)


@dataclass
class Solver:
    tolerance: float
    most_steps: int
    shrinking: bool
    monitor: Monitor
    on_gap: Callable[[float], None]
    steps: int = 0
    stop_reason: str = "converged"

    def solve(self, problem: Problem) -> float:
        """Improve `problem.w`, and return the bias. After an early stop, the residuals may be stale."""
        return self._descend(problem, self.tolerance).bias()

    def _must_stop(self) -> bool:
        if self.steps >= self.most_steps:
            self.stop_reason = "max_iter"
        elif self.steps and self.monitor.out_of_time():
            self.stop_reason = "max_time"
        return self.stop_reason != "converged"

    def _descend(self, problem: Problem, goal: float) -> Problem:
        """Returns the problem that it ended in, which after an early stop is the part at hand."""
        count, moved = len(problem.w), np.empty(0, np.intp)
        sample_first = count > 4 * WORKING_SET and not problem.w.any()
        while True:
            top, bottom = extremes(*problem.arrays)
            if top - bottom <= goal or self._must_stop():
                return problem
            self.on_gap(top - bottom)
            near_goal, rows = max(goal, (top - bottom) / 10), None
            if self.shrinking and count > WORKING_SET and not problem.gram.has_room:
                if sample_first:
                    # From zeros every row is a violator. A sample's rough solution clears most of them.
                    rows, near_goal, sample_first = np.arange(0, count, 4), max(goal, 0.5), False
                elif 2 * count_contenders(*problem.arrays, top, bottom) < count:
                    rows = np.flatnonzero(is_contender(*problem.arrays, top, bottom))
                elif count > 8 * WORKING_SET:
                    # A row moves many times before it settles, and each move here would cost every residual.
                    rows = next_working_set(*problem.arrays, moved, count // 4)
            if rows is not None:
                part = problem.among(rows)
                ended_in = self._descend(part, near_goal)
                if self.stop_reason != "converged":
                    problem.w[rows] = part.w  # Updating every residual would overrun the time limit.
                    return ended_in
                moved = problem.move(rows, part.w)
                continue
            if count <= WORKING_SET:
                moved = self._improve(problem, np.arange(count), goal)
            else:
                moved = self._improve(
                    problem, next_working_set(*problem.arrays, moved, WORKING_SET), near_goal
                )
            if len(moved) == 0:
                self.stop_reason = "no_improvement"

    def _improve(self, problem: Problem, rows: np.ndarray, goal: float) -> np.ndarray:
        residual, w, lower, upper = (array[rows] for array in problem.arrays)
        allowed = min(_STEPS_AT_ONCE, self.most_steps - self.steps)
        # The inner solver's gap is rounded, so it aims a little lower.
        self.steps += take_pair_steps(
            problem.gram.block(rows), residual, w, lower, upper, 0.95 * goal, allowed
        )
        return problem.move(rows, w)
