"""A forecast's intervals: shaped by its errors one step ahead, and checked by a backtest."""

from dataclasses import replace

import numpy as np

from kerceptron._core.batch import Batch
from kerceptron._learned.intervals import fit_spread, multiples_table, predictions_and_sizes
from kerceptron._learned.model.function import LearnedFunction
from kerceptron._learned.model.links import TargetLink
from kerceptron._learned.model.spread import Spread, multiples_at
from kerceptron._learned.series.columns import no_curves
from kerceptron._learned.series.layout import Layout
from kerceptron._learned.training import LearnedFit

# The future also brings changes of kinds that the history lacks, so intervals are this much wider than it shows.
SURPRISE = 1.1
# One backtest is one draw of the drift. It moves the intervals by this power of what it needs, and at most halves them.
CHECKED_COVERAGE, TRUST, NARROWEST = 0.9, 0.5, 0.5


def fit_series_spread(
    fit: LearnedFit | None,
    function: LearnedFunction,
    batch: Batch,
    layout: Layout,
    errors: np.ndarray,
    time: int,
) -> tuple[Spread, np.ndarray]:
    """Return a spread whose multiples hold the `errors` one step ahead, and each series' usual size under it.

    A series has its own scale already. The spread only says how its rows differ, by the `fit` of the other columns.
    """
    lift, no_growth = function.lift, np.zeros(batch.X.shape[1])
    if fit is None:
        spread = Spread(0.0, no_curves(1), 1.0, 0.0, 0.0, no_growth, 1.0, np.empty(0), np.zeros(2))
    else:
        link = fit.model.function.link
        assert isinstance(link, TargetLink)
        # A forecast's scores are not those of that fit, and its series say how the noise changes with the time.
        spread = fit_spread(replace(fit, batch=batch), link, ignored=[time, lift.starts[-1]])[0]
    sizes = spread.sizes(lift, lift.encode(batch.X), 0 * errors, None, batch.sample_weights)
    usual = layout.series_means(sizes)
    errors = (SURPRISE * errors * usual[layout.series] / sizes)[layout.is_settled]
    multiples = multiples_table(errors, np.ones(len(errors)), np.arange(len(errors)))
    return replace(spread, multiples=multiples), np.append(usual, usual.mean())[:, None]


def checked(
    function: LearnedFunction, trial: LearnedFunction, later: Batch, *, has_columns: bool
) -> tuple[LearnedFunction, np.ndarray]:
    """Return the function with intervals nearer to those that the `trial` needed on the `later` rows, and their sizes."""
    term, spread, rows = function.series, function.spread, trial.encoded(later.X)
    assert term and spread and trial.series  # noqa: PT018
    predictions, sizes = predictions_and_sizes(trial, rows, later.sample_weights)
    reach = sizes * np.abs(multiples_at(spread.multiples, CHECKED_COVERAGE)).mean()
    ratios = np.divide(np.abs(later.y[:, 0] - predictions), reach, out=0 * reach, where=reach > 0)
    # The near horizons count most, since they are the most nearly independent.
    weights = 1 / trial.series.horizons(rows.features).clip(min=1)

    def needed(values: np.ndarray) -> float:
        return float(np.quantile(values, CHECKED_COVERAGE, weights=weights, method="inverted_cdf"))

    if has_columns and needed(ratios) > 1:
        # The other columns have learned some of the noise by heart. It is lacking at every horizon alike.
        spreads, first = trial.series.spreads, len(trial.series.step_rows)
        growth = trial.series.doubt(spreads / spreads[:, [first]].clip(min=1e-30), rows.features)
        lacking = np.sqrt(needed((ratios**2 - 1) * growth**2)) * term.spreads[:, [len(term.step_rows)]]
        term = replace(term, spreads=np.hypot(term.spreads, lacking).astype(np.float32))
        return replace(function, additive_terms=(*function.additive_terms[:-1], term)), sizes
    factor = max(needed(ratios) ** TRUST, NARROWEST)
    spread = replace(spread, multiples=spread.multiples * [[1], [factor], [factor]])
    return replace(function, spread=spread), sizes
