"""What a cluster needs of an estimator that holds a sample of the rows, and sums over the others."""

from typing import Any

from kerceptron._engine import Matrix
from kerceptron._estimators.base import Estimator
from kerceptron._estimators.batch import Batch
from kerceptron._estimators.regressor import Regressor
from kerceptron._estimators.state import Fitted, Inputs
from kerceptron._solvers.monitor import Monitor


def regression_part(estimator: Regressor, X: Matrix, y: Any, sample_weight: Any) -> Batch:
    """Return one part's rows of positive weight, with their checked targets. There may be none."""
    batch = estimator._make_batch(X, y, None)
    batch.sample_weights = Batch.of(X, batch.y, sample_weight).sample_weights
    return batch.without_zero_weights()


def fit_sample(estimator: Estimator, sample: Batch, inputs: Inputs, monitor: Monitor) -> Fitted:
    """Return the state learned from the sample and from `sample.elsewhere`."""
    return Fitted(inputs, *estimator._fit_task(sample, monitor), sample.rows_given)
