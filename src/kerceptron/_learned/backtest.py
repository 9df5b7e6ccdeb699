"""Weighing a forecast's trends: each candidate is fitted to the earlier rows, and judged on the latest ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._learned.fit.trend import TRENDS, Trend, with_trend
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.named_columns import column_position

# The share of the times that is held out, and the fewest times that there can be.
LATEST_SHARE, LEAST_TIMES = 0.2, 10
# Growth can run away, so any function after the first must cut the loss to this share.
CLEAR_GAIN = 0.7
# A trend's share falls as this power of its loss. Most of a log loss is noise that no trend can remove.
POWER, POWER_FOR_CLASSES = 2, 30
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
    """The position of the best of the functions, each trend's share, and that function with those trends."""

    choice: int
    shares: dict[Trend, float]
    function: LearnedFunction


def weigh_trends(
    functions: Sequence[LearnedFunction],
    earlier: Batch,
    position: int,
    loss: Callable[[LearnedFunction], float],
) -> Backtest:
    """Return the best function, with the mean of the trends, weighted by their `loss` on the latest rows.

    One backtest is too little to pick a single trend by: such a mean errs less, and far less at worst.
    """
    losses = np.array(
        [
            [loss(with_trend(function, earlier.X, position, {trend: 1})) for trend in TRENDS]
            for function in functions
        ]
    ).clip(min=1e-30)
    best = losses.min(axis=1)
    choice = int(best.argmin()) if best.min() < CLEAR_GAIN * best[0] else 0
    weights = (best[choice] / losses[choice]) ** (POWER_FOR_CLASSES if len(earlier.classes) else POWER)
    shares = dict(zip(TRENDS, weights / weights.sum(), strict=True))
    return Backtest(choice, shares, with_trend(functions[choice], earlier.X, position, shares))
