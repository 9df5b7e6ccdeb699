"""Carrying a fitted function's trend beyond its last time.

The curve of time gets further knots, so a forecast is an ordinary function of the same terms.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kerceptron._data.columns import Columns
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.function import EncodedRows, LearnedFunction

# In training ranges: where the further knots lie, and how soon a damped trend has spent most of its rise.
HORIZONS = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 100])
DAMPING = 0.15
_ROWS, _TIMES = 64, 24


class Trend(NamedTuple):
    """The slope over the latest share `window` of the times goes on. A window of 0 is no trend."""

    window: float = 0.0
    is_damped: bool = False


TRENDS = [Trend(), *(Trend(window, is_damped) for is_damped in (True, False) for window in (1.0, 0.5, 0.25))]


def with_trend(
    function: LearnedFunction, X: Columns, column: int, shares: Mapping[Trend, float]
) -> LearnedFunction:
    """Return the function of the training rows X, with the effect of this column of times carried on.

    It goes on as the mean of some trends, each in its share.
    """
    curves, *words = function.additive_terms
    assert isinstance(curves, CurveTerm)
    feature, times = int(function.lift.starts[column]), X.columns[column].values
    first, last = times.min(), times.max()
    rises = np.zeros((len(HORIZONS), len(function.intercept)))
    for trend, share in shares.items():
        if trend.window:
            slope = _mean_slope(function, X, feature, last - trend.window * (last - first), last)
            lengths = -DAMPING * np.expm1(-HORIZONS / DAMPING) if trend.is_damped else HORIZONS
            rises += share * np.outer(lengths * (last - first), slope)

    place = int(np.flatnonzero(curves.features == feature)[0])
    own = slice(curves.firsts[place], curves.firsts[place + 1])
    end = own.start + int(curves.knots[own].searchsorted(last))
    at_last = np.array([np.interp(last, curves.knots[own], heights) for heights in curves.heights[own].T])
    knots = np.concatenate(
        [curves.knots[:end], [last], last + HORIZONS * (last - first), curves.knots[own.stop :]]
    )
    heights = np.vstack([curves.heights[:end], at_last, at_last + rises, curves.heights[own.stop :]])
    firsts = curves.firsts + (np.arange(len(curves.firsts)) > place) * (len(knots) - len(curves.knots))
    return replace(
        function,
        additive_terms=(replace(curves, firsts=firsts, knots=knots, heights=heights, rows=None), *words),
    )


def _mean_slope(function: LearnedFunction, X: Columns, feature: int, first: float, last: float) -> np.ndarray:
    """Return how fast the sum of the terms rises with the time alone, over some rows. Their seasons stay."""
    rows = X[np.tile(np.random.default_rng(0).permutation(len(X))[:_ROWS], _TIMES)]
    features, shares = function.lift.encode(rows), np.linspace(0, 1, _TIMES)
    features[feature] = np.repeat(first + shares * (last - first), len(rows) // _TIMES)
    scores = function.sum_of_terms(EncodedRows(function.lift, rows, features))
    return np.asarray(
        np.polyfit(shares, scores.reshape(_TIMES, -1, scores.shape[1]).mean(axis=1), 1)[0] / (last - first)
    )
