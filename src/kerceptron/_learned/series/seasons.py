"""The seasons of a table of series, as columns whose coefficients each series learns."""

from typing import NamedTuple

import numpy as np

from kerceptron._learned.series.clock import DAY, Clock

# The seasons that are tried where the time is a number, in steps.
USUAL_PERIODS = (4, 7, 12, 24, 52)
# The filter's time grows as the square of the waves. A lone season may have so many, and each of several so many.
MOST_WAVES, MOST_SHARED_WAVES = 26, 12
# Variances are learned from at most so many steps. A longer season is left to the calendar's own terms.
LONGEST_WINDOW = 1500


class Season(NamedTuple):
    """A length in steps, columns of shape (n_steps, n), and how often each column recurs within the season."""

    period: float
    columns: np.ndarray
    frequencies: np.ndarray


def find_seasons(clock: Clock, changes: np.ndarray) -> list[Season]:
    """Return the calendar's seasons, and any other that explains the series' standard `changes` between steps."""
    steps = np.arange(clock.width)
    periods = [period for period in clock.periods if period < LONGEST_WINDOW / 2]
    if clock.seconds is None:
        gains = {period: _gain(steps % period, changes) for period in USUAL_PERIODS}
        periods = [period for period, gain in gains.items() if gain == max(gains.values()) > 0]
    seasons = [_waves(period, periods, steps) for period in periods]
    if clock.seconds is not None and clock.step == DAY and _gain(days := clock.days_of_month(), changes) > 0:
        seasons.append(Season(30.4, 1.0 * (days[:, None] == np.arange(31)), np.ones(31)))
    return seasons


def steadiest_period(values: np.ndarray, clock: Clock) -> int:
    """Return the season, in whole steps, over which these series change most steadily, or 1 if there is none."""
    # A year of whole weeks keeps the day of the week.
    periods = [364 if period > 365 and clock.step == DAY else round(period) for period in clock.periods]
    periods = [1, *USUAL_PERIODS] if clock.seconds is None else periods
    values = values / np.abs(values).max(axis=1, keepdims=True).clip(min=1e-300)
    return min(
        (period for period in periods if 1.2 * period < values.shape[1]),
        key=lambda period: np.var(values[:, period:] - values[:, :-period], axis=1).sum(),
        default=1,
    )


def standard_changes(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each series' change into each step, with a mean of 0 and a variance of 1. A gap gives 0."""
    is_known = (weights > 0) & (np.roll(weights, 1, axis=1) > 0)
    is_known[:, 0] = False
    counts = is_known.sum(axis=1, keepdims=True).clip(min=1)
    changes = is_known * (values - np.roll(values, 1, axis=1))
    changes -= is_known * changes.sum(axis=1, keepdims=True) / counts
    return np.asarray(changes / np.sqrt((changes**2).sum(axis=1, keepdims=True) / counts + 1e-20))


def shapes_of_the_others(columns: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Return for each series the coefficients of the season that the other series have in common.

    A series that follows it has only one number to learn, however short it is.
    """
    totals = np.linalg.lstsq(np.diff(columns[: changes.shape[1]], axis=0), changes[:, 1:].T)[0].T
    others = totals.sum(axis=0) - totals
    return np.asarray(others / np.sqrt((others**2).sum(axis=1, keepdims=True) / 2 + 1e-20))


def _waves(period: float, periods: list[float], steps: np.ndarray) -> Season:
    """Return the season's sines and cosines, but for those that a shorter season has too."""
    most = min(int(period / 2), MOST_SHARED_WAVES if len(periods) > 1 else MOST_WAVES)
    frequencies = np.arange(1, most + 1)
    for shorter in periods[: periods.index(period)]:
        frequencies = frequencies[frequencies % round(period / shorter) > 0]
    angles = 2 * np.pi * np.outer(steps, frequencies) / period
    has_sine = 2 * frequencies < period
    columns = np.hstack([np.cos(angles), np.sin(angles[:, has_sine])])
    return Season(period, columns, np.append(frequencies, frequencies[has_sine]))


def _gain(phases: np.ndarray, changes: np.ndarray) -> float:
    """Return how much a mean for each series and phase explains of the changes, less the price of those means."""
    members = phases[: changes.shape[1], None] == np.unique(phases)
    counts = 1.0 * (changes != 0) @ members
    explained = ((changes @ members) ** 2 / counts.clip(min=1)).sum(axis=1)
    rows, means = counts.sum(axis=1).clip(min=1), np.count_nonzero(counts, axis=1)
    gains = -rows * np.log1p(-(explained / rows).clip(max=0.999)) - means * np.log(rows)
    return float(gains[rows >= 2 * means].sum())
