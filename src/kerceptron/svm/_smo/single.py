"""The machines that have no pairs of classes, so that each output is a single problem on all the rows.

In regression each row has two weights: one that lifts the function toward a target above the tube, and one that
lowers it. The one-class SVM finds the widest margin between the rows and the origin of the kernel's feature space.
"""

from dataclasses import dataclass, replace

import numpy as np

from kerceptron._core.state import worst_reason
from kerceptron._runtime.monitor import Monitor
from kerceptron.svm._smo.gram import RepeatedGram, gram_for
from kerceptron.svm._smo.limits import Limits
from kerceptron.svm._smo.machine import Machine
from kerceptron.svm._smo.problem import DualProblem
from kerceptron.svm._smo.solver import Solver


class _Single(Machine):
    def _solve_output(self, output: int, problem: DualProblem, limits: Limits, monitor: Monitor) -> str:
        """Solve a started problem within these limits, show its progress, and return the stop reason."""
        first, done = max(limits.tolerance, *(top - bottom for top, bottom in problem.extremes())), 0.0

        def report(violation: float) -> None:
            nonlocal done
            if monitor.update:
                done = max(done, limits.share_done(violation, first))
                monitor.report(done, limits.describe(violation))

        solver = Solver(limits.tolerance, limits.steps_for(len(problem.w)), limits.shrinking, monitor, report)
        self.biases[output], self.steps[output] = solver.solve(problem), solver.steps
        return solver.stop_reason


@dataclass
class Regression(_Single):
    """Solves each target in turn. Give `epsilon`, the tube's half-width, or `nu`, which finds one."""

    epsilon: float = 0.0

    def solve(self, monitor: Monitor) -> str:
        count, bounds, reasons = len(self.batch), self.bounds, []
        gram = RepeatedGram(
            gram_for(self.kernel, self.X, self.limits.cache_bytes), np.tile(np.arange(count), 2)
        )
        lower, upper = np.concatenate([np.zeros(count), -bounds]), np.concatenate([bounds, np.zeros(count)])
        for output, (y, dual) in enumerate(zip(self.batch.y.T, self.dual, strict=True)):
            # The bias absorbs any offset, which would otherwise cost the gradient its digits.
            offset = float(np.median(y))
            gradient = np.concatenate([y - offset - self.epsilon, y - offset + self.epsilon])
            problem = DualProblem(gram, gradient, np.zeros(2 * count), lower, upper, count if self.nu else 0)
            start = np.concatenate([np.maximum(dual, 0), np.minimum(dual, 0)])
            if self.nu:
                total = self.nu * bounds.sum() / 2
                problem.start_with_totals(start, [total, -total])
                problem.is_cold = not start.any()
            else:
                problem.start_from(start)
            reasons.append(
                self._solve_output(output, problem, self.limits, monitor.share(output, len(self.dual)))
            )
            dual[:] = problem.w[:count] + problem.w[count:]
            self.biases[output] += offset
        return worst_reason(reasons)


class OneClass(_Single):
    """Its score is negative on about a share `nu` of the rows, by weight."""

    def solve(self, monitor: Monitor) -> str:
        total, limits = self.nu * self.bounds.sum(), self.limits
        gradient, w, lower = np.zeros((3, len(self.batch)))
        problem = DualProblem(
            gram_for(self.kernel, self.X, limits.cache_bytes), gradient, w, lower, self.bounds
        )
        problem.start_with_totals(self.dual[0], [total])
        self.dual = problem.w[None]
        # With a tiny nu the whole gradient is tiny, and any start would pass.
        return self._solve_output(
            0, problem, replace(limits, tolerance=limits.tolerance * min(1.0, total)), monitor
        )
