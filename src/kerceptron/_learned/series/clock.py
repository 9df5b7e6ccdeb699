"""The steps of a column of times, and the seasons that may recur along them."""

from dataclasses import dataclass

import numpy as np

from kerceptron._data.columns import Column
from kerceptron._data.columns.column import SECONDS_A_DAY as DAY
from kerceptron._learned.model.series import last_at_most

WEEK, YEAR = 7 * DAY, 365.2425 * DAY
MONTH = YEAR / 12
_USUAL_STEPS = np.array([1, 60, 900, 3600, DAY, WEEK, MONTH, 3 * MONTH, YEAR])
# Times that keep to no step are cut into at most about so many.
UNEVEN_STEPS = 1000
# The steps grow until the history of all series has at most so many cells, or so many for each row.
CELLS, CELLS_A_ROW = 2_000_000, 10
# A forecast is worked out for as many steps as its history has, within these limits.
LEAST_HORIZON, MOST_HORIZON = 36, 10_000
# Steps are told apart so far beyond the horizon. The last season repeats there.
REPEATED_STEPS = 2400


@dataclass(frozen=True, eq=False)
class Clock:
    """Steps of equal length, or of whole months.

    Attributes
    ----------
    starts : where each step starts, in the column's own values. They go on far beyond the history.
    history : the number of steps up to the last of the training rows.
    step : a step's mean length, in seconds if the times are dates.
    seconds : each start in seconds since 1970, or None if the times are not dates.
    """

    starts: np.ndarray
    history: int
    step: float
    seconds: np.ndarray | None

    @classmethod
    def of(cls, time: Column, series: np.ndarray) -> "Clock":
        """Return the clock of the training rows, each of which has the number of its series."""
        times, factor = time.values, _day_factor(time)
        if factor:
            times = _read_dates(times * factor + (factor > 1))
        is_date = bool(factor) or time.kind == "date"
        step = _step(times, series, is_date=is_date)
        count = 2 + round(np.ptp(times) / step) + MOST_HORIZON + REPEATED_STEPS
        if is_date and step > 27 * DAY:
            months = max(1, round(step / MONTH))
            first = _dates(times.min()).astype("M8[M]")
            # Uneven dates are grouped into the calendar's own quarters and years.
            if np.ptp(_dates(times).astype("M8[M]").astype(int) % months):
                first -= first.astype(int) % months
            step, starts = months * MONTH, (first + months * np.arange(count)).astype("M8[s]").astype(float)
        elif is_date and step >= DAY and step % DAY == 0:
            starts = (times.min() // DAY - step // DAY // 2) * DAY + step * np.arange(count)
        else:
            starts = times.min() + step * (np.arange(count) - 0.5)
        history = int(starts.searchsorted(times.max(), "right"))
        starts = starts[: history + _horizon(history) + REPEATED_STEPS]
        seconds = starts if is_date else None
        return cls(_written_dates(starts) // factor if factor else starts, history, step, seconds)

    @property
    def width(self) -> int:
        """The number of steps of the history and the forecast."""
        return self.history + _horizon(self.history)

    @property
    def periods(self) -> list[float]:
        """The lengths in steps of the calendar's seasons that the history has gone through, the shortest first."""
        lengths = [] if self.seconds is None else [DAY, WEEK, YEAR]
        return [length / self.step for length in lengths if 1.5 < length / self.step < self.history / 1.2]

    def steps_of(self, times: np.ndarray) -> np.ndarray:
        return last_at_most(self.starts, times)

    def days_of_month(self) -> np.ndarray:
        """Return each step's day of the month, from 0. The last day of any month is 30."""
        assert self.seconds is not None
        dates = _dates(self.seconds[: self.width])
        days = (dates - dates.astype("M8[M]")).astype(int)
        return np.where(np.roll(days, -1) == 0, 30, days)


def stray_times(times: np.ndarray) -> np.ndarray:
    """Return a mask of the few rows that lie so far from all the others that their times must be mistyped."""
    ordered, few = np.sort(times), 1 + len(times) // 1000
    core = np.unique(ordered[few:-few])
    if len(core) < 2:
        return np.zeros(len(times), bool)
    reach = max(np.ptp(core) / 4, 3 * np.diff(core).max())
    spells = np.append(0, np.diff(ordered) > reach).cumsum()
    kept = ordered[spells == spells[few]]
    return (times < kept[0]) | (times > kept[-1])


def _horizon(history: int) -> int:
    return min(max(history, LEAST_HORIZON), MOST_HORIZON)


def _step(times: np.ndarray, series: np.ndarray, *, is_date: bool) -> float:
    """Return the usual gap within a series, or a longer step where the times keep to none."""
    order, span = np.lexsort((times, series)), np.ptp(times)
    gaps = np.diff(times[order])[np.diff(series[order]) == 0]
    gaps = gaps[gaps > 0] if gaps.any() else np.diff(np.unique(times))
    step = np.quantile(gaps, 0.25, method="lower")
    least = span * (series.max() + 1) / max(CELLS, CELLS_A_ROW * len(times))
    if np.mean(is_usual := np.abs(gaps / step - 1) < 0.2) < 0.25:
        least = max(least, np.median(gaps), span / UNEVEN_STEPS)
    if step < least:
        return float(min(_USUAL_STEPS[least <= _USUAL_STEPS], default=least) if is_date else least)
    # Rounded numbers, such as 2001.08 and 2001.17, only keep to their step on average.
    return float(np.median(gaps[is_usual]) if is_date else gaps[is_usual].mean())


def _dates(seconds: np.ndarray) -> np.ndarray:
    return np.asarray(seconds // DAY).astype(int).astype("M8[D]")


def _day_factor(time: Column) -> int:
    """Return 1 if the numbers are all dates such as 20240131, 100 if all are months such as 202401, and else 0."""
    for factor in (1, 100) if time.kind == "number" else ():
        numbers = time.values * factor + (factor > 1)
        is_in_range = 16e6 < numbers.min() <= numbers.max() < 22e6
        if is_in_range and np.array_equal(_written_dates(_read_dates(numbers)), numbers):
            return factor
    return 0


def _read_dates(numbers: np.ndarray) -> np.ndarray:
    months = 12 * (numbers // 10_000 - 1970) + numbers // 100 % 100 - 1
    firsts = months.astype(int).astype("M8[M]").astype("M8[s]").astype(float)
    return np.asarray(firsts + (numbers % 100 - 1) * DAY)


def _written_dates(seconds: np.ndarray) -> np.ndarray:
    dates = _dates(seconds)
    months = dates.astype("M8[M]")
    years, month = np.divmod(months.astype(int), 12)
    return np.asarray(10_000.0 * (years + 1970) + 100 * (month + 1) + (dates - months).astype(int) + 1)
