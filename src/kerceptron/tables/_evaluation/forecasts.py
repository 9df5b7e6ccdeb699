"""Judging a forecast: against the last period and the last season, on the total and on each series."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from kerceptron._core.estimator import fitted_state
from kerceptron._core.folds import Split, number_distinct_rows
from kerceptron._data.columns import Column, Columns
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.series.clock import Clock
from kerceptron._learned.series.layout import Layout
from kerceptron._learned.series.naive import last_season, naive_forecasts
from kerceptron._table_model.examples import Examples
from kerceptron._table_model.model import TableModel
from kerceptron.tables._evaluation.breakdown import FEWEST_ROWS
from kerceptron.tables._evaluation.metrics import Outcomes

WORST_SERIES = 5


@dataclass(frozen=True, eq=False)
class Timeline:
    """The times of a backtest's judged rows, and the times, labels and weights of the rows before them."""

    later: Column
    earlier: Column
    labels: np.ndarray
    weights: np.ndarray | None


def backtest_of_split(
    examples: Examples, keys: Sequence[Column], split: Split
) -> tuple[dict[str, np.ndarray], Timeline]:
    """Return each baseline's rates for the split's later rows, from its earlier rows alone, and their timeline."""
    (earlier, later), time, labels = split, examples.time, examples.labels.values
    assert time is not None
    series = number_distinct_rows([np.zeros(len(time)), *(key.values for key in keys)])
    clock, weights = Clock.of(time[earlier], series[earlier]), examples.weights[earlier]
    season = last_season(
        Layout(clock, series[earlier], clock.steps_of(time.values[earlier])),
        weights.rates(labels[earlier]),
        np.ones(len(earlier)) if weights.sample_weight is None else weights.sample_weight,
    )
    horizons = clock.steps_of(time.values[later]) + 1 - clock.history
    baselines = naive_forecasts(season, np.minimum(series[later], len(season) - 1), horizons)
    return baselines, Timeline(time[later], time[earlier], labels[earlier], weights.weight)


def backtest_of_model(model: TableModel, cells: Any) -> tuple[dict[str, np.ndarray], Timeline] | None:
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
    timeline = Timeline(time, replace(time, values=times), season.ravel(), None)
    return naive_forecasts(term.last_season, term.index.series(features), horizons), timeline


class SeriesFigures(NamedTuple):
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
    def of(cls, keys: Sequence[Column], ours: Outcomes, baselines: dict[str, Outcomes]) -> "SeriesCheck":
        name = "same_as_last_season" if "same_as_last_season" in baselines else "same_as_last_period"
        series = number_distinct_rows([np.zeros(len(ours.truth)), *(key.values for key in keys)])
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
        _, counts, ratios, biases = zip(*found, strict=True)
        typical = SeriesFigures(
            "The typical series",
            int(np.median(counts)),
            float(np.exp(np.log(ratios).mean())),
            float(np.median(biases)),
        )
        return cls(
            name,
            len(rows),
            total,
            typical,
            [found[place] for place in np.argsort(ratios)[::-1][:WORST_SERIES]],
        )

    def as_dict(self) -> dict[str, Any]:
        figures = {"total": self.total._asdict(), "typical": self.typical and self.typical._asdict()}
        return {
            "baseline": self.baseline,
            "count": self.count,
            **figures,
            "worst": [each._asdict() for each in self.worst],
        }

    def table(self) -> tuple[str, list[list[str]]]:
        """Return a title, and rows of text with the header first."""
        rows = [["", "Rows", "Error over it", "Too high by"]]
        for name, count, ratio, bias in filter(None, [self.total, self.typical, *self.worst]):
            rows.append(
                [
                    name,
                    f"{count:,}",
                    "-" if ratio is None else f"{ratio:.2f}",
                    "-" if bias is None else f"{bias:z.1%}",
                ]
            )
        title = f"Absolute errors beside repeating the last {self.baseline.rpartition('_')[2]}"
        return title + (f", with the worst of {self.count:,} series" if self.worst else ""), rows


def _figures(name: str, rows: int, error: float, naive: float, excess: float, size: float) -> SeriesFigures:
    return SeriesFigures(name, rows, error / naive if naive else None, excess / size if size else None)


def key_columns(model: TableModel, cells: Any) -> list[Column]:
    return [cells.named[name] for name in model.series or ()]
