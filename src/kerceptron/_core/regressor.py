"""The task of predicting numbers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d, get_tags

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import Estimator, fitted_state, map_scores
from kerceptron._core.state import Solution
from kerceptron._runtime.monitor import Monitor
from kerceptron.kernels._engine import Matrix


@dataclass(frozen=True)
class Targets:
    """Whether y had one axis, so that predictions get one too."""

    flat: bool = True


class Regressor(RegressorMixin, Estimator):
    """A subclass that takes several targets says so in its `multi_output` tag."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from rows X with targets y, and return the estimator. A row of zero weight is as if absent."""
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Return predictions of shape (n_samples,), or (n_samples, n_targets) if y had two axes."""
        fitted = fitted_state(self)
        return map_scores(self, X, (lambda scores: scores[:, 0]) if fitted.task.flat else np.asarray, fitted)

    def _make_batch(self, X: Matrix, y: Any, sample_weight: Any) -> Batch:
        if y is None:
            raise ValueError("A regressor requires y to be passed, but the target y is None.")
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if not get_tags(self).target_tags.multi_output:
            y = column_or_1d(y, warn=True)
        batch = Batch.of(X, y.reshape(len(y), -1), sample_weight)
        batch.flat_targets = y.ndim == 1
        return batch.without_zero_weights().require_rows()

    def _fit_task(self, batch: Batch, monitor: Monitor) -> tuple[Solution, Any]:
        return self._solve(batch, monitor), Targets(batch.flat_targets)


def regression_part(estimator: Regressor, X: Matrix, y: Any, sample_weight: Any) -> Batch:
    """Return one part's rows of positive weight, with their checked targets. There may be none."""
    batch = estimator._make_batch(X, y, None)
    batch.sample_weights = Batch.of(X, batch.y, sample_weight).sample_weights
    return batch.without_zero_weights()
