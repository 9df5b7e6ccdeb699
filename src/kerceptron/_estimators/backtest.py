"""Choosing a forecast's trend: each candidate is fitted to the earlier rows, and judged on the latest ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._estimators.batch import Batch
from kerceptron._estimators.learned_fit import column_position
from kerceptron._functions.learned import LearnedFunction
from kerceptron._solvers.learned.trend import TRENDS, Trend, with_trend

# The share of the times that is held out, and the fewest times that there can be.
LATEST_SHARE, LEAST_TIMES = 0.2, 10
# A trend harms as many tables as it helps, so it must cut the loss to this share of the best without one.
# Most of a log loss is noise that no trend can remove, so classes need less.
CLEAR_GAIN, CLEAR_GAIN_OF_CLASSES = 0.85, 0.99
PERIODS = 20
_CANNOT_BACKTEST = f"A forecast is checked by a fit to the earliest {1 - LATEST_SHARE:.0%} of the times"


def time_position(time: Any, batch: Batch, directions: Mapping[int, int]) -> int:
    """Return the position of the column that `time` names, or refuse one that cannot order the rows."""
    column = batch.X.columns[position := column_position("time", batch.X, time)]
    if column.has_levels:
        raise ValueError(
            f"time must be a column of dates or numbers, but {column.name!r} is a {column.kind}."
        )
    if position in directions:
        raise ValueError(
            f"Column {column.name!r} cannot both be the time and have a direction in monotonic_cst."
        )
    if missing := int(np.sum(~np.isfinite(column.values))):
        raise ValueError(
            f"The time {column.name!r} is missing in {missing:,} of the rows. Fill those in, or drop them."
        )
    if (count := len(np.unique(column.values))) < LEAST_TIMES:
        raise ValueError(
            f"The time {column.name!r} has only {count} different values, and a forecast needs {LEAST_TIMES} to be "
            "checked on later rows. Fit without time."
        )
    return position


def split_in_time(batch: Batch, position: int) -> tuple[Batch, Batch]:
    """Return the earlier rows, and those of the latest times."""
    times = batch.X.columns[position].values
    distinct = np.unique(times)
    is_late = times >= distinct[-round(LATEST_SHARE * len(distinct))]
    # A cluster's other rows are of all times, so a backtest makes do with its sample.
    batch = replace(batch, elsewhere=None)
    earlier = batch.take(np.flatnonzero(~is_late))
    if earlier.groups is not None and not np.ptp(earlier.groups):
        raise ValueError(f"{_CANNOT_BACKTEST}, and those are all of one group. Fit without time or groups.")
    if np.ptp(batch.y) and not np.ptp(earlier.y):
        raise ValueError(f"{_CANNOT_BACKTEST}, and the target is the same in all of those. Fit without time.")
    return earlier, batch.take(np.flatnonzero(is_late))


def periods(times: np.ndarray) -> np.ndarray:
    """Return each row's period, numbered from 0. The periods have about equally many rows.

    Neighbours in time are alike. If they leaked into each other's folds, the kernel would lean on the date.
    """
    return np.asarray(np.sort(times).searchsorted(times) * PERIODS // len(times))


@dataclass(frozen=True, eq=False)
class Backtest:
    """The position of the best of the functions, its trend, and it with that trend."""

    choice: int
    trend: Trend
    function: LearnedFunction


def best_trend(
    functions: Sequence[LearnedFunction],
    earlier: Batch,
    position: int,
    loss: Callable[[LearnedFunction], float],
) -> Backtest:
    """Return the best candidate by its `loss` on the latest rows. The first function with no trend is the default."""
    candidates = [
        Backtest(choice, trend, with_trend(function, earlier.X, position, trend))
        for choice, function in enumerate(functions)
        for trend in TRENDS
    ]
    gain = CLEAR_GAIN_OF_CLASSES if len(earlier.classes) else CLEAR_GAIN

    def needed_share(trend: Trend) -> float:
        if not trend.window:
            return 1.0
        return gain if trend.is_damped else gain**3  # One that never slows can do far more harm.

    return min(candidates, key=lambda own: loss(own.function) / needed_share(own.trend))
