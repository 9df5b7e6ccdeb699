"""The task of telling unusual rows from the rest, with no labels."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import Estimator, fitted_state, map_scores
from kerceptron.kernels._engine import Matrix


class OutlierDetector(OutlierMixin, Estimator):
    """Its function has one output, which is positive for an ordinary row."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn what the rows of X are like, and return the estimator. y is ignored."""
        return self._fit(X, None, sample_weight)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores of shape (n_samples,): positive for inliers, and negative for outliers."""
        return map_scores(self, X, lambda scores: scores[:, 0])

    def score_samples(self, X: Any) -> np.ndarray:
        """Return `decision_function(X) + offset_`. The lower it is, the more unusual the row."""
        fitted = fitted_state(self)
        return map_scores(self, X, lambda scores: scores[:, 0] - fitted.function.intercept[0], fitted)

    def predict(self, X: Any) -> np.ndarray:
        """Return 1 for each inlier and -1 for each outlier."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    @property
    def offset_(self) -> np.ndarray:
        """The threshold on `score_samples`, of shape (1,)."""
        return -fitted_state(self).function.intercept

    def _make_batch(self, X: Matrix, y: Any, sample_weight: Any) -> Batch:
        return Batch.of(X, np.zeros(X.shape[0], np.intp), sample_weight).without_zero_weights().require_rows()
