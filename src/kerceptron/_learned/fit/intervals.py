"""Fitting prediction intervals: a model of the error's size, and the multiples of it that hold held-out errors."""

import sys
from dataclasses import replace

import numpy as np

from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.model.uncertainty import LEAST_SPREAD, Interval
from kerceptron._ridge.solver import solve_ridge
from kerceptron.kernels import Kernel

SPREAD_ROWS, SPREAD_NOISE = 500, 4.0
# In units of the mean absolute error: the spread far from all rows, and the most that one row teaches.
FAR_SPREAD, LARGEST_ERROR = 1.5, 8.0
# The error's size is measured in at most so many bins of the prediction, of at least so many rows.
MOST_BINS, LEAST_BIN_ROWS = 8, 60
# A target of which this share sits at its least or its largest value is taken to end there.
MASS_AT_BOUND = 0.02
# Beyond a column's range, an interval grows by this many of the column's deviations for each range, up to so many.
REACH, FARTHEST = 4.5, 10.0


def fit_interval(
    kernel: Kernel,
    lifted: np.ndarray,
    predictions: np.ndarray,
    errors: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    random: np.random.Generator,
) -> Interval:
    """Return intervals for rows like these held-out ones, with no bounds and no allowance for novel values.

    `errors` are the targets less the `predictions`. The support of the spread numbers these rows.
    """
    magnitudes = np.abs(errors)
    magnitudes = np.minimum(magnitudes, 10 * np.quantile(magnitudes, 0.9) or np.inf)
    sizes = _sizes_by_prediction(predictions, magnitudes)
    expected = np.interp(predictions, *sizes)
    relative = np.divide(magnitudes, expected, out=np.ones(len(errors)), where=expected > 0)
    chosen, rows = random.permutation(len(errors)) < SPREAD_ROWS, np.arange(len(errors))
    excess = np.minimum(relative, LARGEST_ERROR)[:, None] - FAR_SPREAD
    fit = solve_ridge(kernel, lifted, excess, SPREAD_NOISE, weights=chosen, leave_one_out=rows)
    assert fit.held_out is not None
    vectors = lifted[fit.support].astype(np.float64)
    dual = np.ascontiguousarray(fit.dual.T, np.float64)
    spread = KernelExpansion(kernel, fit.support, vectors, dual, np.array([FAR_SPREAD]), lifted.dtype.name)
    unseen, group_numbers = fit.held_out[:, 0], np.unique(groups, return_inverse=True)[1]
    if group_numbers.max() + 1 < len(
        groups
    ):  # A group's rows share their error, and would foretell its size.
        for own in (group_numbers % 2 == 0, group_numbers % 2 == 1):
            if (others := chosen & ~own).any():
                half = solve_ridge(kernel, lifted, excess, SPREAD_NOISE, weights=others, leave_one_out=rows)
                assert half.held_out is not None
                unseen = np.where(own, half.held_out[:, 0], unseen)
    expected *= np.maximum(unseen + FAR_SPREAD, LEAST_SPREAD)
    multiples = multiples_table(
        np.divide(errors, expected, out=0 * errors, where=expected > 0), weights, groups
    )
    unset = np.empty(0)
    return Interval(
        sizes, spread, multiples, unset, unset, FARTHEST, unset, -sys.float_info.max, sys.float_info.max
    )


def _sizes_by_prediction(predictions: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """Return rising predictions, and the mean absolute error about each."""
    count = int(np.clip(len(predictions) // LEAST_BIN_ROWS, 1, MOST_BINS))
    bins = np.array_split(np.argsort(predictions, kind="stable"), count)
    middles, firsts = np.unique([predictions[own[len(own) // 2]] for own in bins], return_index=True)
    sizes = np.array(
        [
            magnitudes[own].mean()
            for own in np.split(np.concatenate(bins), np.cumsum([0, *map(len, bins)])[firsts[1:]])
        ]
    )
    return np.array([middles, 0.95 * sizes + 0.05 * magnitudes.mean()])


def multiples_table(ratios: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return rising coverages, and how far below and above the ratios reach at each, in shape (3, n).

    Each side misses equally often. A new row is one more among these, so n independent rows or groups support
    a coverage of (n - 1) / (n + 1) at most. Unequal weights leave fewer.
    """
    totals = np.bincount(np.unique(groups, return_inverse=True)[1], weights)
    independent = totals.sum() ** 2 / (totals @ totals)
    most = (independent - 1) / (independent + 1)
    coverages = np.concatenate([np.arange(1, 200) / 200, 1 - np.array([2e-3, 1e-3, 5e-4, 2e-4, 1e-4])])
    coverages = np.append(coverages[coverages < most], most)
    sides = []
    for side in (-ratios, ratios):
        order = np.argsort(-side)
        shares = weights[order].cumsum() / (weights.sum() * (1 + 1 / independent))
        sides.append(
            np.append(np.interp((1 - coverages[:-1]) / 2, shares, side[order]), side.max()).clip(min=0)
        )
    return np.array([coverages, *sides])


def with_limits(
    interval: Interval, y: np.ndarray, deviations: np.ndarray, is_often_new: np.ndarray
) -> Interval:
    """Return the interval within the bounds of the targets y, and wider for novel values.

    `deviations` is how much each column moves the predictions. `is_often_new` is each column's share of held-out
    rows whose level was new, and for which the multiples allow already.
    """
    low, high = _lower_bound(y), -_lower_bound(-y)
    new_level = deviations * np.sqrt(1 - is_often_new)
    return replace(
        interval, new_level=new_level, reach=REACH * deviations, growth=0 * deviations, low=low, high=high
    )


def _lower_bound(y: np.ndarray) -> float:
    least = float(y.min())
    if np.sum(y == least) >= max(10, MASS_AT_BOUND * len(y)):
        return least
    return 0.0 if least >= 0 else -sys.float_info.max
