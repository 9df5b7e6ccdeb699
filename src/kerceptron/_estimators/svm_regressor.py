"""What `SVR` and `NuSVR` share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from kerceptron._engine import Matrix
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.regressor import Regressor
from kerceptron._estimators.single_svm import SingleSVM
from kerceptron._estimators.svm_mixin import limits_of
from kerceptron._solvers.monitor import Monitor
from kerceptron._solvers.smo.regression import solve_regression
from kerceptron._solvers.smo.single import DualSolution


class SVMRegressor(SingleSVM, Regressor):
    """Several targets are fitted one after another, and share their support vectors."""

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
