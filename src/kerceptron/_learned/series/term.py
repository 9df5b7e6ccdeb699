"""The second half of a forecast's fit: each series' own path through what the other columns leave."""

import numpy as np
from scipy.special import expit, softmax

from kerceptron._core.batch import Batch
from kerceptron._learned.losses import Loss
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.model.series import SeriesIndex, SeriesTerm, codes_of
from kerceptron._learned.series.layout import Layout
from kerceptron._learned.series.naive import last_season
from kerceptron._learned.series.paths import Paths, fit_paths
from kerceptron._learned.series.seasons import steadiest_period
from kerceptron._runtime.monitor import Monitor

# Under a log link, a series of zeros is given this share of the mean of all.
LEAST_MEAN = 1e-9
# A path that runs out stays this many deviations above 0, where the doubt about its logarithm has a bound.
LEAST_DEVIATIONS = 0.1


def paths_of_numbers(
    batch: Batch, layout: Layout, effects: np.ndarray, link: TargetLink, loss: Loss, monitor: Monitor
) -> tuple[Paths, np.ndarray]:
    """Return the paths as scores, given the rows' other `effects`, and the rows' errors in their spreads."""
    y, weights = batch.y[:, 0], batch.sample_weights_or_ones
    if link.logarithmic:
        factors = np.exp(link.scale * effects)
        y, weights = y / factors, weights * factors ** (2 - (loss.variance_power or 1.5))
    else:
        y = y - link.scale * effects
    means, totals = layout.means(y, weights)
    cells = layout.series, layout.steps
    paths = fit_paths(means, totals, layout, monitor)
    peak = np.abs(y).max() or 1
    within = peak * np.sqrt(layout.series_means(((y - means[cells]) / peak) ** 2, weights))
    spreads = np.hypot(paths.spreads, within[:, None])
    errors = (y - paths.means[cells]) / np.where(spreads > 0, spreads, 1)[cells]
    means = paths.means
    if loss.share_below:
        means = means + np.quantile(errors[layout.is_settled], loss.share_below) * spreads
    # A deviance has no mercy on a mean of 0, so each series gets half of the least event.
    if loss.variance_power:
        events = (y * weights)[y > 0]
        least = events.min() if len(events) else 0
        means = np.maximum(means, least / 2 / totals.sum(axis=1, keepdims=True))
    means, deviations, spreads = _with_unknown_series(Paths(means, paths.deviations, spreads))
    if link.logarithmic:
        means = np.maximum(means, np.maximum(LEAST_DEVIATIONS * deviations, LEAST_MEAN * (y.mean() or 1)))
    slopes = link.slopes(means)
    return Paths(link.inverse(means)[..., None], deviations / slopes, spreads / slopes), errors


def paths_of_classes(
    batch: Batch, layout: Layout, effects: np.ndarray, scores: np.ndarray, monitor: Monitor
) -> Paths:
    """Return the paths of the log odds, by one step of Newton's method from `scores` that include the `effects`.

    Of the time's own effect in those, only a line is kept. The rest has been fitted as if rows were independent.
    """
    rest, times = scores - effects, layout.steps - layout.series_means(layout.steps)[layout.series]
    levels = np.column_stack([layout.series_means(each) for each in rest.T])[layout.series]
    scores = effects + levels + np.outer(times, times @ rest / (times @ times or 1))
    if scores.shape[1] == 1:
        chances, is_true = expit(scores).clip(1e-6, 1 - 1e-6), batch.y[:, None]
        curvatures = chances * (1 - chances)
    else:
        curvatures = chances = softmax(scores, axis=1).clip(min=1e-6)
        is_true = batch.y[:, None] == np.arange(scores.shape[1])
    targets = scores - effects + (is_true - chances) / curvatures
    found = [
        _with_unknown_series(fit_paths(*layout.means(target, weights), layout, monitor, is_faint=True))
        for target, weights in zip(targets.T, batch.sample_weights_or_ones * curvatures.T, strict=True)
    ]
    means, deviations, spreads = np.stack(found, axis=-1)
    return Paths(means, deviations.mean(axis=2), spreads.mean(axis=2))


def _with_unknown_series(paths: Paths) -> Paths:
    """Return the paths with one more, which may be like any of them."""
    mean = paths.means.mean(axis=0)
    doubts = [np.hypot.reduce(np.hypot(each, paths.means - mean)) / np.sqrt(len(each)) for each in paths[1:]]
    return Paths(*map(np.vstack, zip(paths, (mean, *doubts), strict=True)))


def series_term(
    paths: Paths, batch: Batch, layout: Layout, features: np.ndarray, time: int, keys: np.ndarray
) -> tuple[SeriesTerm, np.ndarray]:
    """Return the term, with a mean of 0 over the training rows of these `features`, and the mean that it had."""
    clock, values = layout.clock, tuple(np.unique(features[key]) for key in keys)
    codes = np.unique(codes_of(features[keys], values))
    season = last_season(layout, batch.y.ravel(), batch.sample_weights_or_ones)
    period = steadiest_period(paths.means[:, clock.history :, 0], clock)
    index = SeriesIndex(time, keys, values, codes, clock.starts, clock.width, period)
    rows, row_means = np.bincount(layout.series), paths.means[layout.series, layout.steps]
    levels = np.column_stack([layout.series_means(each) for each in row_means.T])
    mean, key_effects = rows @ levels / rows.sum(), np.zeros((len(rows) + 1, len(keys), levels.shape[1]))
    left = levels - mean
    for key, digits in enumerate(index.digits):
        sums = np.column_stack([np.bincount(digits, rows * each) for each in left.T])
        key_effects[:-1, key] = (sums / np.bincount(digits, rows)[:, None])[digits]
        left -= key_effects[:-1, key]
    deviations, spreads = (each.clip(max=1e30).astype(np.float32) for each in paths[1:])
    counts = np.append(rows, 0.0), np.bincount(layout.steps).astype(float)
    return SeriesTerm(index, paths.means - mean, key_effects, deviations, spreads, season, *counts), mean
