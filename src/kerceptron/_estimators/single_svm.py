"""What the machines for regression and for one class share: each output is one problem on all the rows."""

from abc import abstractmethod

import numpy as np

from kerceptron._engine import Matrix
from kerceptron._estimators.base import fitted_state
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.state import Solution
from kerceptron._estimators.svm_mixin import SVMMixin, limits_of, row_weights
from kerceptron._functions.expansion import KernelExpansion, as_vectors, choose_precision
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.limits import worst_reason
from kerceptron._solvers.smo.single import DualSolution
from kerceptron.kernels._inputs import cast


class SingleSVM(SVMMixin):
    """It goes before the task's class among the bases."""

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors, of shape (1,)."""
        return np.array([len(self.support_)], np.int32)

    @abstractmethod
    def _solve_duals(
        self, batch: Batch, X: Matrix, bounds: np.ndarray, starts: np.ndarray, monitor: Monitor
    ) -> list[DualSolution]:
        """Return a solution for each output. X holds the batch's rows in the precision to use."""

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        kernel, bounds = batch.fixed_kernel, float(getattr(self, "C", 1)) * row_weights(batch)
        precision = choose_precision(kernel, batch.X, limits_of(self).allowed_error(bounds.max(), len(batch)))
        solved = self._solve_duals(batch, cast(batch.X, precision), bounds, self._first_dual(batch), monitor)
        dual, intercept = np.array([one.dual for one in solved]), np.array([one.bias for one in solved])
        rows = np.flatnonzero(dual.any(axis=0))
        support, vectors = batch.numbers[rows].astype(np.int32), as_vectors(batch.X[rows])
        return Solution(
            KernelExpansion(kernel, support, vectors, dual.take(rows, axis=1), intercept, precision),
            worst_reason(one.stop_reason for one in solved),
            solved[0].steps if len(solved) == 1 else np.array([one.steps for one in solved]),
        )

    def _first_dual(self, batch: Batch) -> np.ndarray:
        """Return zeros or the last solution, of shape (n_outputs, n_samples)."""
        dual = np.zeros((batch.y.size // len(batch), len(batch)))
        if (rows := self._earlier_rows(batch)) is not None:
            last = fitted_state(self)
            # `compress` refits the weights, which then break the problem's constraints.
            if last.agreement is None and isinstance(last.function, KernelExpansion):
                dual[:, rows] = last.function.dual if len(last.function.dual) == len(dual) else 0
        return dual
