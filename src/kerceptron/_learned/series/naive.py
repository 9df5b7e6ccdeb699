"""The forecasts to beat: the same as the last step, or as the last season."""

import numpy as np

from kerceptron._learned.series.layout import Layout
from kerceptron._learned.series.seasons import steadiest_period


def last_season(layout: Layout, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each series' means over the last season, or at the last step if it has none. Their mean comes last.

    A gap takes the value before it, and a series without rows the mean of the others.
    """
    clock = layout.clock
    means, totals = (table[:, : clock.history] for table in layout.means(y, weights))
    is_known = totals > 0
    latest = np.maximum.accumulate(np.where(is_known, np.arange(clock.history), -1), axis=1)
    means = np.take_along_axis(means, np.where(latest < 0, is_known.argmax(axis=1)[:, None], latest), axis=1)
    is_absent = np.append(~is_known.any(axis=1), True)[:, None]
    means = np.where(is_absent, means[~is_absent[:-1, 0]].mean(axis=0), np.pad(means, ((0, 1), (0, 0))))
    return means[:, -steadiest_period(means, clock) :]


def naive_forecasts(season: np.ndarray, series: np.ndarray, horizons: np.ndarray) -> dict[str, np.ndarray]:
    """Return each baseline's values for rows of these series, so many steps after the `last_season`."""
    forecasts = {"same_as_last_period": season[series, -1]}
    if season.shape[1] > 1:
        forecasts["same_as_last_season"] = season[series, (horizons - 1) % season.shape[1]]
    return forecasts
