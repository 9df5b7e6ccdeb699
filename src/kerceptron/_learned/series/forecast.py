"""Fitting a forecast: to the earlier rows, to check it on the latest, and then to them all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.state import Solution
from kerceptron._data.columns import number_distinct_rows
from kerceptron._learned.backtest import by_period, split_in_time, time_position
from kerceptron._learned.fit.importance import importances, shuffle_columns
from kerceptron._learned.fit.problem import Objective
from kerceptron._learned.lift.encoding import plain_encoder
from kerceptron._learned.likelihoods import Likelihood
from kerceptron._learned.losses import Loss, Tweedie
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.links import ShareLink, TargetLink
from kerceptron._learned.series import columns
from kerceptron._learned.series.clock import WEEK
from kerceptron._learned.series.intervals import checked, fit_series_spread
from kerceptron._learned.series.layout import (
    Layout,
    key_positions,
    with_keys_as_categories,
    without_stray_times,
)
from kerceptron._learned.series.term import paths_of_classes, paths_of_numbers, series_term
from kerceptron._learned.targets import objective_of, objectives_of
from kerceptron._learned.training import Constraints, HeldOutRows, LearnedFit, details_of, fit_batch
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import serial_blas


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Fits forecasts along the column at `time`, for the series that the columns at `keys` name."""

    time: int
    keys: Sequence[int]
    likelihood: Likelihood
    constraints: Constraints
    random: np.random.Generator

    def fit(self, batch: Batch, monitor: Monitor) -> tuple[LearnedFunction, LearnedFit | None]:
        """Return the function, and the fit of the other columns within it if there are any."""
        X, loss = batch.X, self.likelihood
        layout = Layout.of(X.columns[self.time], [X.columns[key].values for key in self.keys])
        starts = np.cumsum([0, *(len(plain_encoder(column).names) for column in X)])
        time, keys = int(starts[self.time]), starts[list(self.keys)]
        # The series take over from the curves of their keys and of the time, and in long steps of its cycles too.
        of_time = range(time, starts[self.time + 1] if layout.clock.step > 2 * WEEK else time + 1)
        share = monitor.share(0, 2) if self.keys else monitor
        fit, function = self._fit_columns(batch, layout, of_time, share)
        scores = function.map_rows(X, function.sum_of_terms)
        function = columns.without_effects(function, [*keys, *of_time])
        effects, features = function.map_rows(X, function.sum_of_terms), function.lift.encode(X)
        intercept, effects = function.intercept - effects.mean(axis=0), effects - effects.mean(axis=0)

        layout = replace(layout, series=number_distinct_rows([0 * features[time], *features[keys]]))
        if isinstance(loss, Loss):
            assert isinstance(function.link, TargetLink)
            paths, errors = paths_of_numbers(batch, layout, effects[:, 0], function.link, loss, monitor)
            if loss.share_below is None:
                spread, usual = fit_series_spread(fit, function, batch, layout, errors, time)
                paths = paths._replace(spreads=paths.spreads / usual)
                function = replace(function, spread=spread)
        else:
            paths = paths_of_classes(batch, layout, effects, scores, monitor)
        term, mean = series_term(paths, batch, layout, features, time, keys)
        if not self.constraints.interactions:
            term = replace(term, last_season=term.last_season[:, :0])
        kernel_term = replace(function.kernel_term, intercept=intercept + mean)
        terms = (*function.additive_terms, term)
        return replace(function, kernel_term=kernel_term, additive_terms=terms), fit

    def _fit_columns(
        self, batch: Batch, layout: Layout, unlifted: Sequence[int], monitor: Monitor
    ) -> tuple[LearnedFit | None, LearnedFunction]:
        loss, X = self.likelihood, batch.X
        # Only many rows at each step can show how the effects of columns change with the time.
        constraints = replace(self.constraints, unlifted=() if layout.is_pooled else unlifted)

        def fitted(rows: Batch, objectives: list[Objective], form: Constraints = constraints) -> LearnedFit:
            return fit_batch(by_period(rows, self.time), objectives, form, self.random, monitor)

        if not isinstance(loss, Loss):
            return (fit := fitted(batch, [Objective(loss)])), fit.model.function
        has_calendar = X.columns[self.time].kind == "date" and layout.clock.step < WEEK
        if not (has_calendar or X.shape[1] > 1 + len(self.keys) or np.ptp(batch.sample_weights_or_ones)):
            return None, columns.constant_function(batch, self.time, loss)
        if not layout.series.any():
            return (fit := fitted(batch, objectives_of(batch, loss))), fit.model.function

        # A series' slow level takes up some of a slow column's effect. A rough first fit gives most of that back.
        rows, objectives = columns.relative_targets(batch, layout, loss, np.zeros(len(batch)))
        rough = fitted(rows, objectives, replace(constraints, interactions=False)).model.function
        effects = rough.map_rows(X, rough.effects)[:, :, 0]
        effects = np.delete(effects, [self.time, *self.keys], axis=1).sum(axis=1) * columns.scale_of(rough)
        fit = fitted(*columns.relative_targets(batch, layout, loss, effects))
        link = objective_of(batch, Tweedie() if batch.y.min() >= 0 and batch.y.any() else loss).link
        assert isinstance(link, TargetLink)
        link = replace(link, scale=columns.scale_of(fit.model.function))
        return fit, replace(fit.model.function, link=link)


def fit_forecast(
    batch: Batch,
    time: Any,
    series: Any,
    likelihood: Likelihood,
    constraints: Constraints,
    random: np.random.Generator,
    monitor: Monitor,
) -> Solution:
    """Return the forecast for an estimator's `time` and `series`. Its held-out predictions are its function's scores."""
    if batch.elsewhere is not None:
        raise ValueError(
            "A forecast needs each series whole, so time cannot be used on a cluster. Collect the rows."
        )
    position = time_position(time, batch, constraints.directions)
    batch = without_stray_times(batch, position)
    keys = key_positions(series, batch.X, position)
    batch = with_keys_as_categories(batch, keys)
    earlier, later = split_in_time(batch, position)
    forecaster = Forecaster(position, keys, likelihood, constraints, random)
    with serial_blas():
        trial, _ = forecaster.fit(earlier, monitor.share(0, 2))
        function, fit = forecaster.fit(batch, monitor.share(1, 2))
        scores = trial.scores(later.X)
        scores = scores[:, 0] if isinstance(likelihood, Loss) else scores
        held_out = HeldOutRows(later.numbers, scores, 0 * later.numbers)
        if function.spread:
            function, sizes = checked(function, trial, later, has_columns=fit is not None)
            held_out = replace(held_out, sizes=sizes)
        assert not isinstance(trial.link, ShareLink)
        if isinstance(trial.link, TargetLink) and trial.link.logarithmic:
            likelihood = likelihood if isinstance(likelihood, Tweedie) else Tweedie()
        targets = Objective(likelihood, trial.link).targets(later.y.ravel(), later.sample_weights_or_ones)
        shares = importances([shuffle_columns(trial, later.X, targets, 1)], beats_constant=True)
    kept = batch.take(batch.numbers.searchsorted(function.kernel_term.support))
    details = details_of(
        function,
        batch.X,
        batch.sample_weights_or_ones,
        shares,
        kept.y.ravel(),
        kept.sample_weights_or_ones,
        held_out,
    )
    reason = "max_time" if monitor.was_out_of_time() else "converged"
    return Solution(function, reason, fit.model.steps if fit else 0, details=details)
