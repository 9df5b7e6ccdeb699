"""The first half of a forecast's fit: the ordinary model, for the effects of the calendar and the other columns."""

import sys
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from kerceptron._core.batch import Batch
from kerceptron._core.functions.expansion import KernelExpansion
from kerceptron._learned.fit.problem import Objective
from kerceptron._learned.lift.encoding import plain_encoder
from kerceptron._learned.losses import Loss, Tweedie
from kerceptron._learned.model.additive import CurveTerm
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.lift import CurveLift
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.series.layout import Layout
from kerceptron._learned.series.paths import FLOOR
from kerceptron._learned.targets import objective_of

# A series' slow level is its mean over this share of the history, or over its longest season.
LEVEL_SHARE = 0.2


def relative_targets(
    batch: Batch, layout: Layout, loss: Loss, effects: np.ndarray
) -> tuple[Batch, list[Objective]]:
    """Return the rows without each series' slow level, given their columns' `effects`, and the objective for those.

    Series of all sizes then share their effects: as factors, unless a target is negative.
    """
    y, weights, clock = batch.y[:, 0], batch.sample_weights_or_ones, layout.clock
    multiplies = y.min() >= 0
    rest = y / np.exp(effects) if multiplies else y - effects
    means, totals = layout.means(rest, weights)
    length = round(max([LEVEL_SHARE * clock.history, *clock.periods]))
    sums, totals = (uniform_filter1d(table, length, mode="constant") for table in (means * totals, totals))
    levels = sums[layout.series, layout.steps] / totals[layout.series, layout.steps]
    if multiplies:
        levels = np.maximum(levels, FLOOR * layout.series_means(rest, weights)[layout.series])
        y = np.divide(y, levels, out=np.ones(len(y)), where=levels > 0)
        y = np.log(y + FLOOR) if loss.share_below else y
    else:
        y = y - levels
    noises = layout.series_means((y - layout.series_means(y, weights)[layout.series]) ** 2 * weights)
    precisions = 1 / np.maximum(noises, np.median(noises) / 10 or 1)
    weights = weights * (precisions / precisions.max())[layout.series]
    batch = replace(batch, y=y[:, None], sample_weights=weights)
    if multiplies and loss.share_below:  # The logarithm of a quantile is the quantile of the logarithms.
        return batch, [Objective(loss, TargetLink(0.0, 1.0, -sys.float_info.max, sys.float_info.max))]
    return batch, [objective_of(batch, Tweedie() if multiplies and not loss.variance_power else loss)]


def scale_of(function: LearnedFunction) -> float:
    assert isinstance(function.link, TargetLink)
    return function.link.scale


def without_curves(curves: CurveTerm, features: list[int]) -> CurveTerm:
    is_kept, sizes = ~np.isin(curves.features, features), np.diff(curves.firsts)
    knots, rows = is_kept.repeat(sizes), curves.rows
    firsts = np.append(0, sizes[is_kept].cumsum())
    rows = None if rows is None else rows[knots]
    return CurveTerm(curves.features[is_kept], firsts, curves.knots[knots], curves.heights[knots], rows)


def without_effects(function: LearnedFunction, features: list[int]) -> LearnedFunction:
    """Return the function without the additive curves of these features."""
    (curves, *words), posterior = function.additive_terms, function.posterior
    assert isinstance(curves, CurveTerm)
    posterior = posterior and replace(posterior, curves=without_curves(posterior.curves, features))
    return replace(function, additive_terms=(without_curves(curves, features), *words), posterior=posterior)


def no_curves(outputs: int) -> CurveTerm:
    return CurveTerm(np.empty(0, int), np.zeros(1, int), np.empty(0), np.empty((0, outputs)), np.empty(0))


def constant_function(batch: Batch, time: int, loss: Loss) -> LearnedFunction:
    """Return a function that only encodes the columns, for a table with nothing but its series and their times."""
    encoders = tuple(map(plain_encoder, batch.X))
    kept = np.array([sum(len(encoder.names) for encoder in encoders[:time])])
    knots = np.array([-sys.float_info.max, sys.float_info.max]) / 4
    lift = CurveLift(
        batch.X.kinds, encoders, kept, np.array([0, 2]), knots, np.zeros((2, 2)), np.empty((0, 0))
    )
    kernel = KernelExpansion(lift.kernel, np.empty(0, int), np.empty((0, 2)), np.empty((1, 0)), np.zeros(1))
    return LearnedFunction(lift, kernel, (no_curves(1),), objective_of(batch, loss).link)
