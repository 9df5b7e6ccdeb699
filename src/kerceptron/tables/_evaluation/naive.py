"""The forecasts to beat: the same as the last period before the judged rows, or as the last season."""

import numpy as np

from kerceptron._core.folds import Split, number_distinct_rows
from kerceptron._data.columns import Column, Columns
from kerceptron._data.columns.column import SECONDS_A_DAY
from kerceptron._table_model.examples import Examples

# The seasons that are tried where the time is a number, in its usual steps.
_SEASON_STEPS = (4, 7, 12, 24, 52)
_MOST_KEYS = 12


def naive_forecasts(examples: Examples, time: Column, split: Split) -> dict[str, np.ndarray]:
    """Return each baseline's rates for the split's later rows, from its earlier rows alone.

    A table may hold several series, such as one for each shop. Each then repeats its own values.
    """
    earlier, later = split
    series = _series(examples, time)
    moments, places = np.unique(time.values[earlier], return_inverse=True)
    rates = examples.weights.rates(examples.labels.values)[earlier]
    weights = examples.weights[earlier].sample_weight
    history = _history(series[earlier], places, rates, weights, (series.max() + 1, len(moments)))
    forecasts = {"same_as_last_period": history[series[later], -1]}
    if len(moments) > 1 and (season := _season(moments, history, is_date=time.kind == "date")):
        ahead = time.values[later] - moments[-1] - np.median(np.diff(moments)) / 2
        then = time.values[later] - season * np.ceil(ahead / season).clip(min=1)
        forecasts["same_as_last_season"] = history[series[later], _nearest(moments, then)]
    return forecasts


def _series(examples: Examples, time: Column) -> np.ndarray:
    """Return a number for each row's series.

    A series is a combination of values of the fewest columns that tell apart the rows of one time. If those
    combinations do not go on through time, all the rows are one series.
    """
    moments, one = time.ranks(), np.zeros(len(time), np.intp)
    count = moments.max() + 1
    if not isinstance(examples.cells, Columns) or count == len(time):
        return one

    def cells_filled(keys: list[np.ndarray]) -> int:
        return int(number_distinct_rows([moments, *keys]).max()) + 1

    def goes_on(series: np.ndarray) -> bool:
        return bool(cells_filled([series]) >= (series.max() + 1) * count / 2)

    keys = sorted(filter(goes_on, (column.ranks() for column in examples.cells)), key=np.max)[-_MOST_KEYS:]
    filled = cells_filled(keys)
    for key in list(keys):
        if cells_filled(others := [own for own in keys if own is not key]) == filled:
            keys = others
    series = number_distinct_rows([one, *keys])
    return series if goes_on(series) else one


def _history(
    series: np.ndarray,
    places: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray | None,
    shape: tuple[int, int],
) -> np.ndarray:
    """Return each series' mean at each time. A gap takes its last value, or else the mean of all series then."""
    sums, totals = np.zeros((2, *shape))
    np.add.at(sums, (series, places), values if weights is None else values * weights)
    np.add.at(totals, (series, places), 1 if weights is None else weights)
    means = np.divide(sums, totals, out=np.zeros(shape), where=totals > 0)
    last = np.maximum.accumulate(np.where(totals > 0, np.arange(shape[1]), -1), axis=1)
    return np.where(last < 0, sums.sum(axis=0) / totals.sum(axis=0), np.take_along_axis(means, last, axis=1))


def _season(moments: np.ndarray, history: np.ndarray, *, is_date: bool) -> float | None:
    """Return the length of season over which the history changes most steadily, or None if there is none.

    Dates have a day, a week or a year. A season of numbers must do better than a single step.
    """
    step = float(np.median(np.diff(moments)))
    if is_date:
        year = 364 if step <= 7 * SECONDS_A_DAY else 365.25  # Whole weeks keep the day of the week.
        lengths = [days * SECONDS_A_DAY for days in (1, 7, year) if days * SECONDS_A_DAY > 1.5 * step]
    else:
        lengths = [steps * step for steps in (1, *_SEASON_STEPS)]

    def unsteadiness(length: float) -> float:
        now = np.flatnonzero(moments >= moments[0] + length)
        return float(np.var(history[:, now] - history[:, _nearest(moments, moments[now] - length)]))

    season = min((own for own in lengths if 1.5 * own <= np.ptp(moments)), key=unsteadiness, default=None)
    return None if season == step else season


def _nearest(moments: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted((moments[1:] + moments[:-1]) / 2, times)
