"""A learned regressor's intervals: from its held-out rows, from a backtest, and after compressing."""

from dataclasses import replace

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._core.reduction import reduce_expansion
from kerceptron._learned.fit.intervals import fit_interval, multiples_table, with_limits
from kerceptron._learned.model.function import EncodedRows, LearnedFunction
from kerceptron._learned.model.links import Link
from kerceptron._learned.model.uncertainty import Interval, novelty
from kerceptron._learned.training import LearnedFit

# Over the length of the backtest, a forecast's errors are taken to grow by at least and at most this share.
LEAST_GROWTH, MOST_GROWTH = 1.0, 4.0
# A trend may change. The interval allows for this share of what it would if the trend were not carried on.
TREND_DOUBT = 0.4


def interval_of(fit: LearnedFit, link: Link, random: np.random.Generator) -> Interval:
    """Return intervals that hold the errors of the fit's held-out rows."""
    model, rows, held = fit.model, fit.problem.rows, fit.model.held_rows
    lift, predictions = model.function.lift, link(model.held_out)[:, 0]
    own = model.stages.lifted[held], predictions, rows.y[held] - predictions, rows.weights[held]
    interval = fit_interval(lift.kernel, *own, fit.problem.groups[held], random)
    spread = replace(interval.spread, support=rows.numbers[held][interval.spread.support])

    moves = np.hstack([(link(own.moved) - link(own.scores))[:, :, 0] for own in model.shuffles])
    # Two draws of a column lie the root of 2 deviations apart.
    deviations = np.hypot.reduce(moves, axis=1) / np.sqrt(2 * moves.shape[1])
    was_new = np.zeros(len(lift.kinds))
    for feature, column in zip(lift.kept[lift.is_category], lift.sources[lift.is_category], strict=True):
        codes = model.stages.sampled.features[feature]
        was_new[column] = np.mean(
            np.concatenate([~np.isin(codes[own], np.delete(codes, own)) for own in model.folds])
        )
    return with_limits(replace(interval, spread=spread), rows.y, deviations, was_new)


def forecast_interval(interval: Interval, backtest: LearnedFunction, later: Batch, position: int) -> Interval:
    """Return the interval with multiples that hold the backtest's errors on the `later` rows.

    They widen with the horizon along the column at `position`, as those errors do.
    """

    def forecasts(rows: EncodedRows) -> np.ndarray:
        assert backtest.interval is not None
        predictions = backtest.link(backtest.sum_of_terms(rows))[:, 0]
        sizes = backtest.interval.error_sizes(predictions, rows.lifted)
        return np.column_stack([predictions, sizes, novelty(rows.lift, rows.features)[1][:, position]])

    predictions, sizes, horizons = backtest.map_rows(later.X, forecasts).T
    ratios = np.divide(later.y[:, 0] - predictions, sizes, out=0 * sizes, where=sizes > 0)
    slope, start = np.polyfit(horizons / horizons.max(), np.abs(ratios), 1)
    growth = np.clip(slope / max(start, 1e-9), LEAST_GROWTH, MOST_GROWTH) / horizons.max()
    weights = np.ones(len(later)) if later.sample_weights is None else later.sample_weights
    coverages, *sides = multiples_table(ratios / (1 + growth * horizons), weights, np.arange(len(later)))
    # One backtest is one draw of the drift, which could as well have gone the other way.
    usual = [np.interp(coverages, interval.multiples[0], side) for side in interval.multiples[1:]]
    multiples = np.array([coverages, *np.maximum(usual, np.maximum(*sides))])
    is_time = np.arange(len(interval.reach)) == position
    return replace(
        interval,
        multiples=multiples,
        growth=growth * is_time,
        reach=interval.reach * np.where(is_time, TREND_DOUBT, 1),
    )


def compressed_interval(old: LearnedFunction, new: LearnedFunction, budget: int) -> Interval:
    """Return the interval on at most `budget` vectors, and wider by the error that compressing adds."""
    assert old.interval is not None
    interval, rows = old.interval, old.interval.spread.vectors
    if len(rows) > budget:
        interval = replace(interval, spread=reduce_expansion(interval.spread, budget))
    before, after = (function.scores_of_features(rows)[:, 0] for function in (old, new))
    sizes, (coverages, *sides) = interval.error_sizes(after, rows), interval.multiples
    added = np.quantile(np.divide(np.abs(after - before), sizes, out=0 * sizes, where=sizes > 0), coverages)
    return replace(interval, multiples=np.array([coverages, *np.hypot(sides, added)]))
