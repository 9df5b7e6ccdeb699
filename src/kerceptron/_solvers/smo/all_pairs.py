"""The widest margin for every pair of classes, within one limit on time and one on the cache."""

import math
from dataclasses import dataclass, field

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._functions.one_against_one import class_pairs, class_ranges
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.expanded import quickest_form
from kerceptron._solvers.smo.gram import gram_for
from kerceptron._solvers.smo.solver import Problem, Solver
from kerceptron._threads import for_each, free_threads
from kerceptron.kernels import Kernel


def worst_reason(reasons: list[str]) -> str:
    """Why a whole fit stopped, given why each pair did."""
    return min(reasons, key=("max_time", "max_iter", "no_improvement", "converged").index)


@dataclass(frozen=True)
class Limits:
    tolerance: float
    most_steps: int | None
    cache_bytes: float
    shrinking: bool

    def steps_for(self, rows: int) -> int:
        """With no limit given, one far beyond what a sound problem needs, so that every fit ends."""
        return min(10**7, 10**5 * rows) + 200 * rows if self.most_steps is None else self.most_steps

    def allowed_error(self, bound: float, rows: int) -> float:
        """In a kernel value. A residual sums `rows` of them, each times up to `bound`, and must meet the tolerance."""
        return self.tolerance / max(1.0, bound) / math.sqrt(rows)

    def share_done(self, gap: float) -> float:
        """The gap starts at 2, and a progress bar counts the factors that are left to the tolerance."""
        return max(0, 1 - math.log(max(1, gap / self.tolerance)) / math.log1p(2 / self.tolerance))


@dataclass
class AllPairs:
    """`order` lists the rows of X class by class, `counts` to a class. `bounds` and `dual` follow that order.

    `dual`, in the layout of `one_against_one`, holds the start and then the solution.
    """

    kernel: Kernel
    X: Matrix
    order: np.ndarray
    counts: np.ndarray
    bounds: np.ndarray
    dual: np.ndarray
    limits: Limits
    biases: np.ndarray = field(init=False)
    steps: np.ndarray = field(init=False)

    def solve(self, monitor: Monitor) -> str:
        """Returns why it stopped."""
        allowed_error = self.limits.allowed_error(self.bounds.max(), len(self.order))
        self.kernel, self.X = quickest_form(self.kernel, self.X, allowed_error)
        self._pairs, self._ranges, self._monitor = (
            class_pairs(len(self.counts)),
            class_ranges(self.counts),
            monitor,
        )
        self.biases, self.steps = np.zeros(len(self._pairs)), np.zeros(len(self._pairs), np.int64)
        self._progress, self._reasons = np.zeros(len(self._pairs)), ["max_time"] * len(self._pairs)
        # A pair that used up its share of the time goes on with what the others have left.
        while waiting := [pair for pair, reason in enumerate(self._reasons) if reason == "max_time"]:
            self._sweep(waiting)
            if monitor.out_of_time():
                break
        return worst_reason(self._reasons)

    def _sweep(self, pairs: list[int]) -> None:
        # Threads take a pair each where there are pairs enough; otherwise they share each pair's kernel values.
        threads = free_threads()
        if (
            len(pairs) < 2 * threads
            or len(self.order) < 100 * len(self.counts)
            or not self.kernel._is_thread_safe
        ):
            threads = 1
        for_each(
            lambda turn: self._solve_pair(
                pairs[turn], self._monitor.share(turn, len(pairs), threads), threads
            ),
            range(len(pairs)),
            threads,
        )

    def _solve_pair(self, pair: int, monitor: Monitor, threads: int) -> None:
        first, second = self._pairs[pair]
        ups, downs, limits = self._ranges[first], self._ranges[second], self.limits
        rows, split = np.concatenate([self.order[ups], self.order[downs]]), self.counts[first]
        y, lower, upper = np.ones(len(rows)), np.zeros(len(rows)), np.zeros(len(rows))
        y[split:], upper[:split], lower[split:] = -1, self.bounds[ups], -self.bounds[downs]
        gram = gram_for(self.kernel, self.X[rows], limits.cache_bytes / threads)
        problem = Problem(gram, y, np.zeros(len(rows)), lower, upper)
        problem.start_from(np.concatenate([self.dual[second - 1, ups], self.dual[first, downs]]))

        steps_left = limits.steps_for(len(rows)) - int(self.steps[pair])
        solver = Solver(
            limits.tolerance, steps_left, limits.shrinking, monitor, lambda gap: self._report(pair, gap)
        )
        self.biases[pair] = solver.solve(problem)
        self.dual[second - 1, ups], self.dual[first, downs] = problem.w[:split], problem.w[split:]
        self.steps[pair] += solver.steps
        self._reasons[pair] = solver.stop_reason
        if solver.stop_reason == "converged":
            self._report(pair, limits.tolerance)

    def _report(self, pair: int, gap: float) -> None:
        if self._monitor.update:
            self._progress[pair] = max(self._progress[pair], self.limits.share_done(gap))
            self._monitor.report(
                self._progress.mean(), f"gap {gap:.2g}, tolerance {self.limits.tolerance:.2g}"
            )
