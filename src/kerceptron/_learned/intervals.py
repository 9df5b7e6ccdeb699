"""A learned regressor's intervals: fitting them to held-out errors, and giving them for new rows."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kerceptron._core.reduction import reduce_expansion
from kerceptron._learned.fit.noise import fit_noise
from kerceptron._learned.model.function import EncodedRows, LearnedFunction
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.model.spread import Spread, multiples_at, noise_features, novelty
from kerceptron._learned.training import LearnedFit
from kerceptron._runtime.monitor import Monitor

# Held-out rows speak for posterior variances up to this quantile of their own.
FAMILIAR = 0.8
# A few large errors among few rows say little, so it takes this many to be half believed against the posterior.
INFLATION_ROWS = 60
# The share of its width that an interval would grow by, to take in a bound at which all the targets lay.
SNAP = 0.1


def fit_spread(fit: LearnedFit, link: TargetLink, ignored: Sequence[int] = ()) -> tuple[Spread, np.ndarray]:
    """Return a spread that holds the errors of the fit's held-out rows, and those rows' sizes in the target's units.

    The noise does not follow the `ignored` ones of `noise_features`.
    """
    stages, evidence, lift = fit.model.stages, fit.model.evidence, fit.model.function.lift
    held, scores, variances = evidence.rows, evidence.scores[:, 0], evidence.variances
    rows, groups, features = (
        fit.problem.rows[held],
        fit.problem.groups[held],
        stages.sampled.features[:, held],
    )
    predictions, given_weights = link(scores), fit.given_weights(held)
    errors = (rows.y - predictions) / link.slopes(predictions)
    inputs = noise_features(features, scores, variances, given_weights)
    inputs[list(ignored)] = 0
    # No deadline, since intervals must hold after a hurried fit too. The held-out rows bound the cost.
    noise = fit_noise(lift, inputs, errors, groups, Monitor())

    moves = np.hstack([(shuffled.moved - shuffled.scores)[:, :, 0] for shuffled in evidence.shuffles])
    # Two draws of a column lie the root of 2 deviations apart.
    deviations = np.hypot.reduce(moves, axis=1) / np.sqrt(2 * moves.shape[1])
    fullest = stages.fullest
    noise_variance = fullest.priors.dispersion / max(stages.mean_curvature(fullest), 1e-12)
    of_groups = fullest.priors.variances[fullest.design.kinds == "group"].sum()
    excess = np.mean(errors**2) / np.mean(noise_variance / rows.weights + of_groups + variances)
    spread = Spread(
        noise.intercept,
        noise.curves,
        usual_weight=float(np.median(given_weights)),
        usual_variance=float(np.median(variances)),
        familiar_variance=float(np.quantile(variances, FAMILIAR)),
        deviations=deviations,
        inflation=max(1.0, float(excess)) ** (len(errors) / (len(errors) + INFLATION_ROWS)),
        multiples=np.empty(0),
        piles=np.array([np.mean(rows.y == bound) for bound in (link.low, link.high)]),
    )
    sizes = spread.with_doubt(noise.unseen_sizes, lift, features, variances)
    weights = rows.weights
    if fit.problem.has_groups:
        # The intervals are for a new group, and a large one is no more likely than a small.
        weights = weights / np.bincount(groups, weights)[groups]
    # Rows that are all but sure to rest on a bound are in any interval, and must not excuse the misses of others.
    if (is_free := (link.low < rows.y) & (rows.y < link.high)).any():
        weights = weights * np.where(is_free, 1, np.minimum(sizes / np.median(sizes[is_free]), 1))
    multiples = multiples_table(errors / sizes, weights, groups)
    sizes = spread.sizes(lift, features, scores, variances, given_weights)
    return replace(spread, multiples=multiples), sizes * link.slopes(predictions)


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
    # A group's rows err together, so half of them lie beyond the error that stands for the group.
    half_group = (1 / independent - weights @ weights / weights.sum() ** 2) / 2
    sides = []
    for side in (-ratios, ratios):
        order = np.argsort(-side)
        shares = (weights[order].cumsum() / weights.sum() + half_group) / (1 + 1 / independent)
        sides.append(
            np.append(np.interp((1 - coverages[:-1]) / 2, shares, side[order]), side.max()).clip(min=0)
        )
    return np.array([coverages, *sides])


def check_coverage(function: LearnedFunction, coverage: float) -> None:
    """Refuse a function that has no intervals, and warn if they may not reach the coverage."""
    if (most := function.most_coverage) is None:
        raise ValueError(
            'A model with loss="quantile" has no intervals. Fit one model for each bound, or use another loss.'
        )
    if coverage > most:
        warnings.warn(
            f"Intervals of {100 * coverage:g}% may not hold: the held-out rows, counted by their groups and "
            f"weights, support {np.floor(1000 * most) / 10:g}% at most. These are the widest that they give.",
            stacklevel=3,
        )


def predictions_and_sizes(
    function: LearnedFunction, rows: EncodedRows, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the predictions, and the expected sizes of their errors in the target's units."""
    link, scores = function.link, function.sum_of_terms(rows)[:, 0]
    assert isinstance(link, TargetLink)
    assert function.spread is not None
    variances = function.rough_variances(rows) if function.posterior else None
    predictions = link(scores)
    sizes = function.spread.sizes(rows.lift, rows.features, scores, variances, weights)
    if series := function.series:
        sizes = sizes * series.doubt(series.spreads, rows.features)
    return predictions, sizes * link.slopes(predictions)


def bounds_about(
    function: LearnedFunction, predictions: np.ndarray, sizes: np.ndarray, coverage: float
) -> np.ndarray:
    link = function.link
    assert isinstance(link, TargetLink)
    assert function.spread is not None
    with np.errstate(over="ignore"):
        bounds = predictions[:, None] + np.outer(sizes, multiples_at(function.spread.multiples, coverage))
        ends = np.array([link.low, link.high])
        bounds = np.clip(bounds, *ends)
        # An interval that stops just short of a pile of targets takes it in. The larger the pile, the further it goes.
        is_near = np.abs(bounds - ends) <= SNAP * function.spread.piles * np.diff(bounds)
    return np.where(is_near & (function.spread.piles > 0), ends, bounds)


def bounds_of(
    function: LearnedFunction, rows: EncodedRows, weights: np.ndarray | None, coverage: float
) -> np.ndarray:
    """Return each row's lower and upper bound, in shape (n_samples, 2)."""
    if function.interval is None:
        return bounds_about(function, *predictions_and_sizes(function, rows, weights), coverage)
    predictions = function.link(function.sum_of_terms(rows))[:, 0]
    return function.interval.bounds(predictions, rows.lifted, *novelty(rows.lift, rows.features), coverage)


def with_wider_intervals(old: LearnedFunction, new: LearnedFunction, budget: int) -> LearnedFunction:
    """Return the compressed function `new`, with intervals that allow for the error that compressing adds."""
    vectors = np.asarray(old.kernel_term.vectors[:: 1 + len(old.kernel_term.support) // 1000], np.float64)
    before, after = (function.scores_of_features(vectors)[:, 0] for function in (old, new))

    def widened(multiples: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        ratios = np.divide(np.abs(after - before), sizes, out=0 * sizes, where=sizes > 0)
        return np.array([multiples[0], *np.hypot(multiples[1:], np.quantile(ratios, multiples[0]))])

    if spread := new.spread:
        # The lift does not keep every feature, and a curve gives nothing for one that is unknown.
        sizes = predictions_and_sizes(new, new.decoded(vectors))[1]
        return replace(new, spread=replace(spread, multiples=widened(spread.multiples, sizes)))
    if (interval := new.interval) is None:
        return new
    if len(interval.spread.support) > budget:
        interval = replace(interval, spread=reduce_expansion(interval.spread, budget))
    multiples = widened(interval.multiples, interval.error_sizes(after, vectors))
    return replace(new, interval=replace(interval, multiples=multiples))
