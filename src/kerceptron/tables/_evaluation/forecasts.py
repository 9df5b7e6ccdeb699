"""Judging a forecast: against the last period and the last season, on the total and on each series."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from kerceptron._core.estimator import fitted_state
from kerceptron._core.folds import Split
from kerceptron._data.columns import Column, Columns, number_distinct_rows
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.series.clock import Clock
from kerceptron._learned.series.layout import Layout
from kerceptron._learned.series.naive import last_season, naive_forecasts
from kerceptron._table_model.examples import Examples
from kerceptron._table_model.model import TableModel
from kerceptron._table_model.weights import RowWeights
from kerceptron.tables._evaluation.breakdown import FEWEST_ROWS
from kerceptron.tables._evaluation.metrics import Outcomes
from kerceptron.tables._evaluation.tasks import Regression

WORST_SERIES = 5


@dataclass(frozen=True, eq=False)
class Backtest:
    """A forecast's judged rows, and the past that it is set beside.

    Attributes
    ----------
    baselines : the outcomes of repeating the past, by their names in the report.
    keys, later : the judged rows' series and times.
    earlier, labels, weights : the times, labels and weights of the rows before them.
    """

    baselines: dict[str, Outcomes]
    keys: list[Column]
    later: Column
    earlier: Column
    labels: np.ndarray
    weights: np.ndarray | None = None


def _series_numbers(keys: Sequence[Column], rows: int) -> np.ndarray:
    return number_distinct_rows([np.zeros(rows), *(key.values for key in keys)])


def _repeating(rates: dict[str, np.ndarray], truth: np.ndarray, weights: RowWeights) -> dict[str, Outcomes]:
    return {name: Outcomes(truth, values).weighted(weights) for name, values in rates.items()}


def backtest_of_split(examples: Examples, key_names: Sequence[str], split: Split) -> Backtest:
    """Return the backtest of the split's later rows, from its earlier rows alone."""
    (earlier, later), time, labels = split, examples.time, examples.labels.values
    assert time is not None
    keys = [examples.cells.named[name] for name in key_names] if isinstance(examples.cells, Columns) else []
    series = _series_numbers(keys, len(time))
    clock, weights = Clock.of(time[earlier], series[earlier]), examples.weights[earlier]
    season = last_season(
        Layout(clock, series[earlier], clock.steps_of(time.values[earlier])),
        weights.rates(labels[earlier]),
        np.ones(len(earlier)) if weights.sample_weight is None else weights.sample_weight,
    )
    horizons = clock.steps_of(time.values[later]) + 1 - clock.history
    rates = naive_forecasts(season, np.minimum(series[later], len(season) - 1), horizons)
    baselines, keys = _repeating(rates, labels[later], examples.weights[later]), [key[later] for key in keys]
    return Backtest(baselines, keys, time[later], time[earlier], labels[earlier], weights.weight)


def backtest_of_model(
    model: TableModel, task: Regression, cells: Any, truth: np.ndarray, weights: RowWeights
) -> Backtest | None:
    """Return the same from the last season that a saved forecast keeps, or None unless all the rows come after it."""
    if model.series is None:
        return None
    function = fitted_state(model.estimator).function
    assert isinstance(function, LearnedFunction) and function.series and model.time  # noqa: PT018
    term, features = function.series, function.lift.encode(Columns(cells.columns[: len(function.lift.kinds)]))
    if (horizons := term.horizons(features)).min() < 1 or not term.last_season.size:
        return None
    season, time = term.last_season[:-1], cells.named[model.time]
    times = np.tile(term.index.starts[: len(term.step_rows)][-season.shape[1] :], len(season))
    rates = naive_forecasts(term.last_season, term.index.series(features), horizons)
    baselines = _repeating(rates, truth, weights)
    baselines[task.constant_name] = task.guess(season.ravel(), RowWeights(), truth).weighted(weights)
    # The last season is kept as rates, and the chart shows amounts.
    amounts = season.ravel() * (1 if weights.exposure is None else weights.exposure.mean())
    keys = [cells.named[name] for name in model.series]
    return Backtest(baselines, keys, time, replace(time, values=times), amounts)


@dataclass(frozen=True)
class SeriesFigures:
    """The mean absolute error over the baseline's, and the share by which the forecasts' total is too high."""

    series: str
    rows: int
    relative_error: float | None
    bias: float | None


@dataclass(frozen=True)
class SeriesCheck:
    """A forecast beside its `baseline`. The `typical` error is the geometric mean over the series."""

    baseline: str
    count: int
    total: SeriesFigures
    typical: SeriesFigures | None
    worst: list[SeriesFigures]

    @classmethod
    def of(cls, backtest: Backtest, ours: Outcomes) -> "SeriesCheck":
        baselines, keys = backtest.baselines, backtest.keys
        name = "same_as_last_season" if "same_as_last_season" in baselines else "same_as_last_period"
        series = _series_numbers(keys, len(ours.truth))
        errors, naive = (np.abs(outcomes.predicted - ours.truth) for outcomes in (ours, baselines[name]))
        parts = (errors, naive, ours.predicted - ours.truth, np.abs(ours.truth))
        sums = np.column_stack([np.bincount(series, ours.weights * part) for part in parts])
        firsts, rows = np.unique(series, return_index=True, return_counts=True)[1:]
        cells = [
            key[firsts].strings() if key.has_levels else [f"{x:.15g}" for x in key.values[firsts]]
            for key in keys
        ]
        found = [
            _figures(", ".join(names), int(count), *totals)
            for count, totals, *names in zip(rows, sums.tolist(), *cells, strict=True)
            if count >= FEWEST_ROWS and keys and totals[0] and totals[1] and totals[3]
        ]
        total = _figures("All the rows", len(series), *sums.sum(axis=0).tolist())
        if not found:
            return cls(name, len(rows), total, None, [])
        _, counts, ratios, biases = zip(*map(astuple, found), strict=True)
        typical = SeriesFigures(
            "The typical series", int(median(counts)), geometric_mean(ratios), median(biases)
        )
        worst = [found[place] for place in np.argsort(ratios)[::-1][:WORST_SERIES]]
        return cls(name, len(rows), total, typical, worst)


def _figures(name: str, rows: int, error: float, naive: float, excess: float, size: float) -> SeriesFigures:
    return SeriesFigures(name, rows, error / naive if naive else None, excess / size if size else None)
