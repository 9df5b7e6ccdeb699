"""What the machines for regression and for one class share: each output is one problem on all the rows."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import fitted_state
from kerceptron._core.functions.expansion import KernelExpansion, as_vectors, choose_precision
from kerceptron._core.regressor import Regressor
from kerceptron._core.state import Solution
from kerceptron._core.stopping import worst_reason
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._engine import Matrix
from kerceptron.kernels._inputs import cast
from kerceptron.svm._smo.single import DualSolution, solve_regression
from kerceptron.svm._svm_mixin import SVMMixin, limits_of, row_weights


def single_expansion(batch: Batch, dual: np.ndarray, biases: np.ndarray, precision: str) -> KernelExpansion:
    """Return the function of the rows with a weight. `dual` has shape (n_outputs, n_samples)."""
    rows = np.flatnonzero(dual.any(axis=0))
    support, vectors = batch.numbers[rows].astype(np.int32), as_vectors(batch.X[rows])
    return KernelExpansion(batch.fixed_kernel, support, vectors, dual.take(rows, axis=1), biases, precision)


class SingleSVM(SVMMixin):
    """A mixin that solves one SMO problem for each output. It goes before the task's class among the bases."""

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
        return Solution(
            single_expansion(batch, dual, intercept, precision),
            worst_reason(one.stop_reason for one in solved),
            solved[0].steps if len(solved) == 1 else np.array([one.steps for one in solved]),
        )

    def _first_dual(self, batch: Batch) -> np.ndarray:
        """Return zeros or the last solution, of shape (n_outputs, n_samples)."""
        dual = np.zeros((batch.y.size // len(batch), len(batch)))
        if (rows := self._earlier_rows(batch)) is not None:
            last = fitted_state(self)
            # `compress` refits the weights, which then break the problem's constraints.
            function = last.function
            if (
                last.agreement is None
                and isinstance(function, KernelExpansion)
                and len(function.dual) == len(dual)
            ):
                dual[:, rows] = function.dual
        return dual


class SVMRegressor(SingleSVM, Regressor):
    """What `SVR` and `NuSVR` share. Several targets are fitted in turn, and share their support vectors."""

    @abstractmethod
    def _tube(self) -> dict[str, float]:
        """Return the argument of `solve_regression` that sets the tube's width."""

    def _make_batch(self, X: Matrix, y: Any, sample_weight: Any) -> Batch:
        batch = super()._make_batch(X, y, sample_weight)
        if not batch.flat_targets and batch.y.shape[1] == 1:
            column_or_1d(batch.y, warn=True)  # As in scikit-learn, a single column gives flat predictions.
            batch.flat_targets = True
        return batch

    def _solve_duals(
        self, batch: Batch, X: Matrix, bounds: np.ndarray, starts: np.ndarray, monitor: Monitor
    ) -> list[DualSolution]:
        return solve_regression(
            batch.fixed_kernel, X, batch.y.T, bounds, starts, limits_of(self), monitor, **self._tube()
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
