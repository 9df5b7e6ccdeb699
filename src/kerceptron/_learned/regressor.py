"""A regressor whose kernel is learned from the table."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.declared import declares_arguments, one_of
from kerceptron._core.estimator import checked_rows, fitted_state, generator_from
from kerceptron._core.regressor import Regressor
from kerceptron._core.state import Solution
from kerceptron._learned.estimator import LearnedKernel, learned_function
from kerceptron._learned.intervals import (
    bounds_about,
    bounds_of,
    check_coverage,
    fit_spread,
    with_wider_intervals,
)
from kerceptron._learned.losses import LOSSES, Loss, loss_of_estimator
from kerceptron._learned.model.function import EncodedRows, LearnedFunction
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.series.forecast import fit_forecast
from kerceptron._learned.targets import check_targets, objectives_of, with_right_total, without_absurd_target
from kerceptron._learned.training import HeldOutRows, LearnedFit, fit_batch
from kerceptron._runtime import arguments
from kerceptron._runtime.config import own_config
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas


@declares_arguments
class LearnedKernelRegressor(LearnedKernel, Regressor):
    """An effect for each column plus a kernel that is learned from the table, with prediction intervals.

    X is a pandas or Polars frame, or an array. It needs no preprocessing: columns may hold numbers at any
    scale, missing values, categories, booleans, dates and free text.

    Parameters
    ----------
    loss : "squared_error", under which effects multiply if the rows show that they do; "poisson", "gamma" or
        "tweedie", whose predictions are positive and add up to the training total; or "quantile".
    quantile : the quantile that `loss="quantile"` predicts, between 0 and 1.
    power : the variance power of `loss="tweedie"`, from 1 (Poisson) to 2 (gamma).
    monotonic_cst : a dict from a column's name or position to 1 or -1, or one of 1, -1 and 0 for each column.
        The prediction then only rises, or only falls, as that column does.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(600, noise=1, random_state=0)
    >>> LearnedKernelRegressor().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.92
    True
    """

    loss: Annotated[str, one_of(*LOSSES)] = "squared_error"
    quantile: Annotated[float, arguments.share] = 0.5
    power: Annotated[float, partial(arguments.number, at_least=1, at_most=2)] = 1.5

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return predictions of shape (n_samples,), and with `return_std` also their standard deviations.

        A deviation is the uncertainty of the prediction itself, without the noise of a new target.
        """
        if not return_std:
            return super().predict(X)
        function = learned_function(self)
        posterior, link, series = function.posterior, function.link, function.series
        if posterior is None and (series is None or len(function.kernel_term.support)):
            raise ValueError(
                "return_std needs a model that was neither compressed nor saved by Kerceptron 0.2."
            )
        assert isinstance(link, TargetLink)

        def both(rows: EncodedRows) -> np.ndarray:
            predictions = link(function.sum_of_terms(rows))[:, 0]
            variances = np.zeros(len(predictions))
            if posterior:
                variances = posterior.variances(function.kernel_term, rows.features, rows.lifted)
            if spread := function.spread:
                variances = spread.inflation * variances + spread.beyond_range(rows.lift, rows.features)
            if series:
                variances = variances + series.doubt(series.deviations, rows.features) ** 2
            return np.column_stack([predictions, np.sqrt(variances) * link.slopes(predictions)])

        with own_config(threads=self.n_jobs):
            return tuple(function.map_rows(checked_rows(self, X), both).T)

    def predict_interval(self, X: Any, coverage: float = 0.9, sample_weight: Any = None) -> np.ndarray:
        """Return each row's lower and upper bound, in shape (n_samples, 2).

        They hold about the share `coverage` of new rows that are drawn like the training rows, and miss as often
        above as below. They follow each row's own noise, and are wider for a new level and beyond the range of a
        column that matters. If too few rows were held out to support the coverage, it warns.

        Where the training rows had weights, such as exposures, pass these rows' too: the noise may depend on them.
        """
        arguments.share("coverage", coverage)
        function, columns = learned_function(self), checked_rows(self, X)
        check_coverage(function, coverage)
        weights = Batch.of(columns, np.empty(len(columns)), sample_weight).sample_weights
        with own_config(threads=self.n_jobs):
            bounds = [
                bounds_of(function, rows, None if weights is None else weights[span], coverage)
                for span, rows in function.in_chunks(columns)
            ]
        return np.concatenate(bounds)

    def _make_batch(self, X: Any, y: Any, sample_weight: Any) -> Batch:
        batch = super()._make_batch(X, y, sample_weight)
        check_targets(loss_of_estimator(self), batch.y[:, 0], batch.numbers)
        return batch

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        loss, constraints = loss_of_estimator(self), self._constraints(batch.X)
        if not batch.y.any() and loss.variance_power:
            raise ValueError(f"The {self.loss} loss needs a target above 0, but every one is 0.")
        random = generator_from(self.random_state)
        if self.time is not None:
            rows = without_absurd_target(batch)
            return fit_forecast(rows, self.time, self.series, loss, constraints, random, monitor)
        # A large loss is what a deviance is for, so it stays in the total.
        fate = "counts only in the total" if loss.variance_power else "was left out"
        kept = without_absurd_target(batch, fate)
        fit = fit_batch(kept, objectives_of(kept, loss), constraints, random, monitor)
        return fit.solution(*_finished(fit, batch if loss.variance_power else kept, loss))

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        assert isinstance(solution.function, LearnedFunction)
        function = with_wider_intervals(learned_function(self), solution.function, budget)
        return super()._after_compress(replace(solution, function=function), budget)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = bool(loss_of_estimator(self).variance_power)
        return tags


def _finished(fit: LearnedFit, batch: Batch, loss: Loss) -> tuple[LearnedFunction, HeldOutRows]:
    """Return the fit's function with the batch's total and with its intervals, and the rows that it held out."""
    function, sizes = with_right_total(fit.model.function, batch), None
    assert isinstance(function.link, TargetLink)
    if loss.share_below is None:
        with serial_blas():
            spread, sizes = fit_spread(fit, function.link)
        function = replace(function, spread=spread)
    return function, fit.held_out_rows(function.link(fit.model.evidence.scores)[:, 0], sizes)


def held_out_intervals(regressor: LearnedKernelRegressor, coverage: float) -> np.ndarray:
    """Return the bounds about `held_out_predictions_`."""
    function, details = learned_function(regressor), fitted_state(regressor).solution.details
    check_coverage(function, coverage)
    return bounds_about(function, details["held_out_predictions"], details["held_out_sizes"], coverage)
