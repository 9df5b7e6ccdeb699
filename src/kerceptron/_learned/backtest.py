"""A forecast's backtest: the column of times, and the latest rows by it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._learned.named_columns import column_position

# The share of the times that is held out, and the fewest times that there can be.
LATEST_SHARE, LEAST_TIMES = 0.2, 10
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


def by_period(batch: Batch, position: int) -> Batch:
    """Return the batch with each period of the time at `position` as a group, unless it has groups."""
    groups = periods(batch.X.columns[position].values)
    return replace(batch, groups=groups) if batch.groups is None and groups.any() else batch
