"""From a table of series to each one's path: its expected value at each step, given the steps before.

Each series weighs many settings of the variances by their evidence, for its values and for their logarithms. The
prior of that choice is learned from all the series, so a short one takes after the others.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import softmax

from kerceptron._learned.series.kalman import FIRST_SEASON, LANES, SLOPE, filter_series
from kerceptron._learned.series.layout import Layout
from kerceptron._learned.series.seasons import (
    LONGEST_WINDOW,
    find_seasons,
    shapes_of_the_others,
    standard_changes,
)
from kerceptron._learned.series.settings import variance_settings
from kerceptron._runtime.monitor import Monitor
from kerceptron._runtime.threads import for_each

# Up to so many series can afford the larger number of settings.
FEW_SERIES, SETTINGS_OF_FEW, SETTINGS = 8, 512, 128
# Variances are learned from the latest seasons, and over that window a step's weight falls by exp(-FORGETTING).
WINDOW_SEASONS, LEAST_WINDOW, FORGETTING = 10, 120, 1.5
# No setting is the truth, so the evidence is halved.
TEMPER = 0.5
# The prior starts as if so many series had been spread over all settings, and a noise as if from so many steps.
PRIOR_SERIES, PRIOR_STEPS, PRIOR_ROUNDS = 10, 2, 20
# The share of a series' size that is added before its logarithm is taken, and the most zeros that allow it.
FLOOR, MOST_ZEROS = 0.03, 0.25
# A shock is a short spell that lies this many times further out than nine steps in ten.
SHOCK = 5
# A class says little, so beside its noise the variances may be smaller by this factor.
FAINTNESS = 0.01
# So many series are filtered however late it is.
LEAST_FILTERED = 100


class Paths(NamedTuple):
    """Each has shape (n_series, n_steps). `deviations` are those of the means, and `spreads` add the noise."""

    means: np.ndarray
    deviations: np.ndarray
    spreads: np.ndarray


@dataclass(frozen=True, eq=False)
class _Series:
    """A series' `values` over its `size`, and their `versions` less `centres`. Its latest steps are its `window`."""

    values: np.ndarray
    size: float
    versions: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    window: slice

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, length: int, with_logarithm: bool) -> "_Series":
        latest = np.flatnonzero(weights)[-length:]
        size = float(np.abs(values[latest]).mean() or np.abs(values).max() or 1)
        values = values / size
        versions = np.array([values, np.log(values + FLOOR)] if with_logarithm else [values])
        centres = versions[:, latest].mean(axis=1, keepdims=True)
        return cls(values, size, versions - centres, centres, weights, slice(latest[0], latest[-1] + 1))

    def without(self, steps: np.ndarray) -> "_Series":
        """Return the series with gaps at these steps, unless one is its first."""
        weights = self.weights.copy()
        weights[steps[steps != weights.nonzero()[0][0]]] = 0
        return replace(self, weights=weights)

    def filtered(
        self, steps: slice, loadings: np.ndarray, settings: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        versions = np.ascontiguousarray(self.versions[:, steps])
        return filter_series(versions, self.weights[steps], loadings[steps], np.ascontiguousarray(settings))

    def whole(self, loadings: np.ndarray, settings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and variances of all steps. The future follows from the window alone."""
        first, start, stop = self.weights.nonzero()[0][0], self.window.start, self.window.stop
        means, variances = self.filtered(slice(start, None), loadings, settings)
        if first < start:
            past_means, past_variances = self.filtered(slice(first, stop), loadings, settings)
            means = np.hstack([past_means, means[:, stop - start :]])
            variances = np.vstack([past_variances, variances[stop - start :]])
        # Nothing is known up to the first value, so those steps take after the next.
        places = (np.arange(len(loadings)) - first).clip(min=1)
        return means[:, places], variances[places]

    def restored(self, versions: np.ndarray) -> np.ndarray:
        values = versions + self.centres
        values[1:] = np.exp(values[1:].clip(max=30)) - FLOOR
        return np.asarray(values)


def fit_paths(
    values: np.ndarray, weights: np.ndarray, layout: Layout, monitor: Monitor, *, is_faint: bool = False
) -> Paths:
    """Return the paths of series whose `values` have these `weights`. Both have 0 for a gap and for the future.

    Where one step says little, as a class does, the series `is_faint` and all its history is its window.
    A series for which no time is left holds the mean of its last season.
    """
    clock, known = layout.clock, np.count_nonzero(weights, axis=1, keepdims=True)
    peak = np.abs(values).max() or 1  # Squares of the raw values might overflow.
    values, weights = values / peak, weights / (weights.sum(axis=1, keepdims=True) / known)
    # A step that is the mean of many rows may owe its size to one large loss, which belongs in the forecast.
    has_shocks = not (is_faint or layout.is_pooled)
    is_positive, past = bool(values.min() >= 0), slice(clock.history)
    floors = FLOOR * values.sum(axis=1, keepdims=True) / known + 1e-300
    scaled = np.log(values + floors) if is_positive else values
    changes = standard_changes(scaled[:, past], weights[:, past])
    seasons = find_seasons(clock, changes)
    periods = [season.period for season in seasons] or [1]
    length = int(np.clip(WINDOW_SEASONS * max(periods), LEAST_WINDOW, LONGEST_WINDOW))
    length = int(np.clip(clock.history, length, LONGEST_WINDOW)) if is_faint else length
    columns = np.hstack([np.empty((clock.width, 0)), *(season.columns for season in seasons)])
    recent = slice(max(0, clock.history - length), clock.history)
    shapes = shapes_of_the_others(columns[recent.start :], changes[:, recent])
    count = SETTINGS_OF_FEW if len(values) <= FEW_SERIES else SETTINGS
    settings = variance_settings(seasons, length / LEAST_WINDOW, FAINTNESS if is_faint else 1, count)
    series = [_Series.of(*pair, length, is_positive) for pair in zip(values, weights, strict=True)]
    evidence, noises = np.zeros((2, len(series), 1 + is_positive, settings.shape[2]))
    counts, paths = np.zeros((len(series), 1, 1)), np.empty((3, *values.shape))
    moving = np.broadcast_to(np.arange(FIRST_SEASON) != SLOPE, (clock.width, FIRST_SEASON))
    common = np.column_stack([moving, columns, np.arange(clock.width) - clock.history])

    def loadings(place: int) -> np.ndarray:
        return np.column_stack([common, columns @ shapes[place]])

    def weigh(place: int) -> None:
        if place >= LEAST_FILTERED and weighing.out_of_time():
            is_weighed[place] = False
            return
        if has_shocks:
            series[place] = series[place].without(_shocks(series[place], columns, periods[0]))
        found = _evidence(series[place], loadings(place), settings, length)
        evidence[place], noises[place], counts[place] = found

    def follow(place: int) -> None:
        if is_weighed[place]:
            paths[:, place] = _path(series[place], loadings(place), settings, shares[place], noises[place])
        else:
            paths[:, place] = _level_path(series[place], round(max(periods)))

    weighing, is_weighed = monitor.share(0, 2), np.ones(len(series), bool)
    for_each(weigh, range(len(series)))
    # In a long window the finest details would decide alone, though a forecast depends on the slow variances.
    shares = _shares(evidence if is_faint else evidence * LEAST_WINDOW / counts.clip(min=LEAST_WINDOW))
    usual = np.median(noises[is_weighed & (counts.ravel() >= np.median(counts[is_weighed]))], axis=0)
    noises = usual * (noises / usual) ** (counts**2 / (counts**2 + PRIOR_STEPS**2))
    for_each(follow, range(len(series)))
    means, deviations, spreads = paths[:, :, clock.history]
    doubts = (spreads**2 - deviations**2) / (1 + counts.ravel())
    paths[0, :, clock.history :] += _towards_each_other(means, doubts)[:, None]
    return Paths(peak * (np.maximum(paths[0], 0) if is_positive else paths[0]), *(peak * paths[1:]))


def _shocks(series: _Series, columns: np.ndarray, period: float) -> np.ndarray:
    """Return the steps that lie far from a running median and a fixed season, in every version of the series.

    A median follows a lasting change, and one at the very end, which may yet last.
    """
    steps, width = np.flatnonzero(series.weights), 2 * int(np.clip(period, 12, 28)) + 1
    if len(steps) < width + columns.shape[1]:
        return steps[:0]
    columns, versions = columns[steps], series.versions[:, steps]
    solution = np.linalg.solve(columns.T @ columns + np.eye(columns.shape[1]), columns.T)
    season, is_far = np.zeros(versions.shape), np.zeros(versions.shape, bool)
    for _ in range(2):
        rest = versions - [median_filter(version, width, mode="nearest") for version in versions - season]
        season = np.where(is_far, season, rest) @ solution.T @ columns.T
        distances = np.abs(rest - season) * np.sqrt(series.weights[steps])
        is_far = distances > SHOCK * np.quantile(distances, 0.9, axis=1, keepdims=True)
    # Where most steps are alike, as in a series of zeros, the others are its nature.
    is_usual = np.mean(versions[0] == np.median(versions[0])) > 0.5
    return steps[is_far.all(axis=0) & ~is_usual]


def _evidence(
    series: _Series, loadings: np.ndarray, settings: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the log likelihood and the noise of each version under each setting, and the steps behind them."""
    means, variances = series.filtered(series.window, loadings, settings)
    places = np.flatnonzero(series.weights[series.window])[1:]  # The first value only tells the level.
    steps = series.window.start + places
    variances = variances[places] + 1 / series.weights[steps, None]
    errors = (series.versions[:, steps, None] - means[:, places]) ** 2 / variances
    recency = np.exp(-FORGETTING * np.arange(len(steps))[::-1] / length)
    noise = recency @ errors / max(recency.sum(), 1) + 1e-28
    evidence = -(recency.sum() * np.log(noise) + recency @ np.log(variances)) / 2
    logarithms = series.versions[1:, steps] + series.centres[1:]
    # The Jacobian makes the two versions' densities comparable.
    evidence[1:] -= (logarithms @ recency)[:, None]
    if np.count_nonzero(series.values[steps] == 0) > MOST_ZEROS * len(steps):
        evidence[1:] = -np.inf
    return evidence, noise, len(steps)


def _shares(evidence: np.ndarray) -> np.ndarray:
    """Return each series' posterior over versions and settings, under the prior that suits all the series best."""
    likelihoods = softmax(TEMPER * evidence.reshape(len(evidence), -1), axis=1)
    prior = np.ones(likelihoods.shape[1])
    for _ in range(PRIOR_ROUNDS):
        prior = prior * (1 / (likelihoods @ prior) @ likelihoods) + PRIOR_SERIES / len(prior)
    return np.asarray(likelihoods * prior / (likelihoods @ prior)[:, None]).reshape(evidence.shape)


def _towards_each_other(means: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """Return how far each of these means moves towards the others, given the variances from their noise alone."""
    # A series that has not varied yet may still do so.
    doubts = np.maximum(doubts, np.quantile(doubts, 0.25))
    real = max(np.var(means) - doubts.mean(), np.var(means) / len(means))
    return np.asarray((means.mean() - means) * doubts / (doubts + real + 1e-300))


def _path(
    series: _Series, loadings: np.ndarray, settings: np.ndarray, shares: np.ndarray, noises: np.ndarray
) -> np.ndarray:
    """Return one series' rows of `Paths`, from a sample of the settings in proportion to their shares."""
    totals = shares.sum(axis=0)
    order = np.argsort(-totals, kind="stable")
    chosen = order[totals[order].cumsum().searchsorted((np.arange(LANES) + 0.5) / LANES)]
    mix = shares[:, chosen] / totals[chosen] + 1e-300
    version_shares, mix = mix.mean(axis=1), mix / mix.sum(axis=1, keepdims=True)

    means, variances = series.whole(loadings, settings[:, :, chosen])
    mean = np.einsum("vtk,vk->vt", means, mix)
    variances = variances * noises[:, None, chosen] + (means - mean[..., None]) ** 2
    variance = np.einsum("vtk,vk->vt", variances, mix)
    noise = (noises[:, chosen] * mix).sum(axis=1, keepdims=True)
    widths = [
        (series.restored(mean + deviation) - series.restored(mean - deviation)) / 2
        for deviation in np.sqrt([variance, variance + noise])
    ]
    mean[1:] += _shortfall(series, mean[1:])
    return np.asarray(series.size * version_shares @ [series.restored(mean), *widths])


def _level_path(series: _Series, period: int) -> np.ndarray:
    """Return rows of `Paths` that hold the mean of the last `period` values, and err as much as the values vary."""
    values = series.size * series.values[series.weights > 0]
    error = np.sqrt(np.mean((values - values[-period:].mean()) ** 2))
    return np.array([[values[-period:].mean()], [error], [error]])


def _shortfall(series: _Series, logarithms: np.ndarray) -> np.ndarray:
    """Return by how much the mean of the logarithms lies below the logarithm of the mean, on the latest steps."""
    steps = series.window.start + np.flatnonzero(series.weights[series.window])
    steps = steps[len(steps) // 3 :]
    weights, actual, expected = series.weights[steps], series.versions[1:, steps], logarithms[:, steps]
    ratios = np.exp(actual) @ weights / (np.exp(expected.clip(max=30)) @ weights)
    return np.asarray(np.maximum(np.log(ratios) - (actual - expected) @ weights / weights.sum(), 0)[:, None])
