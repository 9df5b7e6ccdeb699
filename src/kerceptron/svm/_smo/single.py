"""The machines that have no pairs of classes, so that each output is a single problem on all the rows.

In regression each row has two weights: one that lifts the function toward a target above the tube, and one that
lowers it. The one-class SVM finds the widest margin between the rows and the origin of the kernel's feature space.
"""

from dataclasses import dataclass

import numpy as np

from kerceptron._core.state import worst_reason
from kerceptron._runtime.monitor import Monitor
from kerceptron.svm._smo.gram import RepeatedGram, gram_for
from kerceptron.svm._smo.machine import Machine
from kerceptron.svm._smo.problem import DualProblem


@dataclass
class Regression(Machine):
    """Solves each target in turn. Give `epsilon`, the tube's half-width, or `nu`, which finds one."""

    epsilon: float = 0.0

    def solve(self, monitor: Monitor) -> str:
        count, bounds, reasons = len(self.batch), self.bounds, []
        row_of_weight = np.tile(np.arange(count), 2)
        gram = RepeatedGram(gram_for(self.kernel, self.X, self.limits.cache_bytes), row_of_weight)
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
            reasons.append(self._solve_output(output, problem, monitor.share(output, len(self.dual))))
            dual[:] = problem.w[:count] + problem.w[count:]
            self.biases[output] += offset
        return worst_reason(reasons)


class OneClass(Machine):
    """Its score is negative on about a share `nu` of the rows, by weight."""

    def solve(self, monitor: Monitor) -> str:
        gram, total = gram_for(self.kernel, self.X, self.limits.cache_bytes), self.nu * self.bounds.sum()
        gradient, w, lower = np.zeros((3, len(self.batch)))
        problem = DualProblem(gram, gradient, w, lower, self.bounds)
        problem.start_with_totals(self.dual[0], [total])
        self.dual = problem.w[None]
        return self._solve_output(0, problem, monitor, total)
