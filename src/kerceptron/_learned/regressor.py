"""A regressor whose kernel is learned from the table."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.estimator import checked_rows, fitted_state, generator_from
from kerceptron._core.regressor import Regressor
from kerceptron._core.state import Solution
from kerceptron._learned.backtest import split_in_time, time_position, weigh_trends
from kerceptron._learned.estimator import LearnedKernel, group_numbers
from kerceptron._learned.fit.trend import with_trend
from kerceptron._learned.intervals import compressed_interval, forecast_interval, interval_of
from kerceptron._learned.losses import LOSSES, Loss, SquaredError, Tweedie, loss_of_estimator
from kerceptron._learned.model.function import EncodedRows, LearnedFunction
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.model.uncertainty import novelty
from kerceptron._learned.targets import (
    check_targets,
    objective_and_link,
    without_absurd_target,
)
from kerceptron._learned.training import HeldOutRows, LearnedFit, fit_batch, monotone_directions
from kerceptron._runtime import arguments
from kerceptron._runtime.config import own_config
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas


class LearnedKernelRegressor(LearnedKernel, Regressor):
    """An effect for each column plus a kernel that is learned from the table, with prediction intervals.

    X is a pandas or Polars frame, or an array. It needs no preprocessing: columns may hold numbers at any
    scale, missing values, categories, booleans, dates and free text. Without `time`, predictions stay within
    the range of y.

    Parameters
    ----------
    loss : "squared_error"; "poisson", "gamma" or "tweedie", whose predictions are positive and add up to the
        training total; or "quantile".
    quantile : the quantile that `loss="quantile"` predicts, between 0 and 1.
    power : the variance power of `loss="tweedie"`, from 1 (Poisson) to 2 (gamma).
    monotonic_cst : a dict from a column's name or position to 1 or -1, or one of 1, -1 and 0 for each column.
        The prediction then only rises, or only falls, as that column does.
    time : the name or position of the column of dates or numbers along which later rows will be asked about.
        The model may then carry a trend on, and the held-out rows are the latest.
    random_state : the seed of the folds and batches. It fixes the result, whatever the number of threads.
    max_time : seconds after which the fit winds up, warns and keeps a usable model.
    n_jobs : the number of threads. None follows `set_config`, which by default uses all cores.
    verbose : whether to show a progress bar.

    Attributes
    ----------
    feature_importances_ : each column's share of the rise in held-out loss when it is shuffled.
    relevance_ : each column's share of the learned distance between rows, of shape (n_features,).
    curves_ : for each feature's name, an array of shape (n_knots, 3): a value, and the two heights that it is
        lifted to.
    held_out_rows_, held_out_predictions_, held_out_folds_ : the numbers of the rows that the fit held out,
        their predictions, and those numbers by fold.
    support_ : the numbers of the training rows that the model keeps.
    stop_reason_, n_iter_ : "converged" or "max_time", and the number of gradient steps.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(600, noise=1, random_state=0)
    >>> LearnedKernelRegressor().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.92
    True
    """

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        quantile: float = 0.5,
        power: float = 1.5,
        monotonic_cst: Any = None,
        time: str | int | None = None,
        random_state: Any = 0,
        max_time: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.monotonic_cst = monotonic_cst
        self.time = time
        self.random_state = random_state
        self.max_time = max_time
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from rows X with targets y, and return the estimator.

        Rows that share a value in `groups`, such as a patient, are held out together. The lift and the
        intervals then suit new groups.
        """
        return self._fit(X, y, sample_weight, group_numbers(groups, X))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return predictions of shape (n_samples,), and with `return_std` also their standard deviations.

        A deviation is the uncertainty of the prediction itself, without the noise of a new target.
        """
        if not return_std:
            return super().predict(X)
        function = _function_of(self)
        posterior, link = function.posterior, function.link
        if posterior is None:
            raise ValueError(
                "return_std needs a model that was neither compressed nor saved by Kerceptron 0.2."
            )
        assert isinstance(link, TargetLink)

        def both(rows: EncodedRows) -> np.ndarray:
            scores = function.sum_of_terms(rows)
            predictions = link(scores)
            # A prediction that is held at the end of the range is off by what was cut from it, too.
            cut = (scores - link.inverse(predictions))[:, 0]
            deviations = np.hypot(posterior.deviations(function.kernel_term, rows.features, rows.lifted), cut)
            return np.hstack(
                [predictions, deviations[:, None] * (predictions if link.logarithmic else link.scale)]
            )

        with own_config(threads=self.n_jobs):
            return tuple(function.map_rows(checked_rows(self, X), both).T)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Return each row's lower and upper bound, in shape (n_samples, 2).

        They hold about the share `coverage` of new rows that are drawn like the training rows, and miss as often
        above as below. They are wider where held-out errors were large, for a new level, and beyond the range of
        a column that matters. If too few rows were held out to support the coverage, it warns.
        """
        if not 0 < arguments.number("coverage", coverage) < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9, not {coverage!r}.")
        function = _function_of(self)
        bounds_about = _bounds_at(function, coverage)

        def bounds(rows: EncodedRows) -> np.ndarray:
            return bounds_about(rows, function.link(function.sum_of_terms(rows))[:, 0])

        with own_config(threads=self.n_jobs):
            return function.map_rows(checked_rows(self, X), bounds)

    def _check_arguments(self) -> None:
        super()._check_arguments()
        arguments.choice("loss", self.loss, tuple(LOSSES))
        if not 0 < arguments.number("quantile", self.quantile) < 1:
            raise ValueError(f"quantile must be between 0 and 1, such as 0.9, not {self.quantile!r}.")
        if not 1 <= arguments.number("power", self.power) <= 2:
            raise ValueError(f"power must be from 1 (Poisson) to 2 (gamma), not {self.power!r}.")

    def _make_batch(self, X: Any, y: Any, sample_weight: Any) -> Batch:
        batch = super()._make_batch(X, y, sample_weight)
        check_targets(loss_of_estimator(self), batch.y[:, 0], batch.numbers)
        return batch

    def _solve(self, batch: Batch, monitor: Monitor) -> Solution:
        if not batch.y.any() and loss_of_estimator(self).variance_power:
            raise ValueError(f"The {self.loss} loss needs a target above 0, but every one is 0.")
        random = generator_from(self.random_state)
        directions = monotone_directions(self.monotonic_cst, batch.X)
        batch = without_absurd_target(batch)
        if self.time is not None:
            return self._forecast(batch, directions, random, monitor)
        fit, function = self._fit_with(batch, loss_of_estimator(self), directions, random, monitor)
        return fit.solution(function, fit.held_out_rows(function.link(fit.model.held_out)[:, 0]))

    def _fit_with(
        self,
        batch: Batch,
        loss: Loss,
        directions: dict[int, int],
        random: np.random.Generator,
        monitor: Monitor,
    ) -> tuple[LearnedFit, LearnedFunction]:
        """Return the fit under this loss, and its function with the link and the uncertainty."""
        objective, link = objective_and_link(batch, loss, forecasts=self.time is not None)
        fit = fit_batch(batch, objective, directions, random, monitor, is_forecast=self.time is not None)
        function = replace(fit.model.function, link=link)
        if link.logarithmic:  # Only Poisson's likelihood would give the right total by itself.
            predicted, given = (
                np.average(values, weights=batch.sample_weights)
                for values in (function.scores(batch.X)[:, 0], batch.y[:, 0])
            )
            function = replace(function, link=replace(link, mean=link.mean + np.log(given / predicted)))
        with serial_blas():
            interval = None if loss.share_below else interval_of(fit, function.link, random)
            return fit, replace(
                function, interval=interval, posterior=fit.model.stages.posterior(fit.model.blend, random)
            )

    def _forecast(
        self, batch: Batch, directions: dict[int, int], random: np.random.Generator, monitor: Monitor
    ) -> Solution:
        position = time_position(self.time, batch, directions)
        earlier, later = split_in_time(batch, position)
        losses = [loss_of_estimator(self)]
        if losses[0] == SquaredError() and batch.y.min() > 0:
            losses.append(Tweedie())
        trials = [
            self._fit_with(earlier, own, directions, random, monitor.share(turn, len(losses) + 1))[1]
            for turn, own in enumerate(losses)
        ]
        objective, link = objective_and_link(earlier, losses[0], forecasts=True)
        if batch.y.min() < 0:  # The earlier rows may all be above 0, which must not hold a trend back.
            trials = [replace(trials[0], link=replace(link, low=-link.high))]

        def loss(function: LearnedFunction) -> float:
            scores = link.inverse(function.scores(later.X))
            rows = objective.targets(later.y[:, 0], np.empty(0)).derivatives(scores)
            return float(np.average(rows.loss, weights=later.sample_weights))

        backtest = weigh_trends(trials, earlier, position, loss)
        fit, function = self._fit_with(
            batch, losses[backtest.choice], directions, random, monitor.share(1, 2)
        )
        function = with_trend(function, batch.X, position, backtest.shares)
        interval = function.interval and forecast_interval(
            function.interval, backtest.function, later, position
        )
        held_out = HeldOutRows(later.numbers, backtest.function.scores(later.X)[:, 0], 0 * later.numbers)
        return fit.solution(replace(function, interval=interval), held_out)

    def _after_compress(self, solution: Solution, budget: int) -> Solution:
        new = solution.function
        assert isinstance(new, LearnedFunction)
        interval = new.interval and compressed_interval(_function_of(self), new, budget)
        return super()._after_compress(replace(solution, function=replace(new, interval=interval)), budget)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = bool(loss_of_estimator(self).variance_power)
        return tags


def intervals_about(
    regressor: LearnedKernelRegressor, X: Any, predictions: np.ndarray, coverage: float
) -> np.ndarray:
    """Return the bounds that the regressor would give for X, had it made these `predictions`."""
    function = _function_of(regressor)
    return _bounds_at(function, coverage)(function.encoded(checked_rows(regressor, X)), predictions)


def _bounds_at(function: LearnedFunction, coverage: float) -> Callable[[EncodedRows, np.ndarray], np.ndarray]:
    """Return the map from rows and their predictions to bounds. Warn if these may not reach the coverage."""
    if (interval := function.interval) is None:
        raise ValueError(
            'A model with loss="quantile" has no intervals. Fit one model for each bound, or use another loss.'
        )
    if coverage > interval.most_coverage:
        warnings.warn(
            f"Intervals of {100 * coverage:g}% may not hold: the held-out rows, counted by their groups and "
            f"weights, support {np.floor(1000 * interval.most_coverage) / 10:g}% at most. These are the widest "
            "that they give.",
            stacklevel=3,
        )

    def bounds(rows: EncodedRows, predictions: np.ndarray) -> np.ndarray:
        return interval.bounds(predictions, rows.lifted, *novelty(rows.lift, rows.features), coverage)

    return bounds


def _function_of(regressor: LearnedKernelRegressor) -> LearnedFunction:
    function = fitted_state(regressor).function
    assert isinstance(function, LearnedFunction)
    return function
