"""How much each column matters: what shuffling it does to held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kerceptron._data.columns import Columns
from kerceptron._learned.fit.newton import RowTargets
from kerceptron._learned.lift.learning import distance_shares
from kerceptron._learned.model.function import LearnedFunction, term_scores
from kerceptron._learned.model.pairs import pair_scores

# The kernel is scored again only for the columns that it leans on most. The others count by their additive effect.
MOST_KERNEL_COLUMNS = 24
# Rows times the lift's width, and the fewest rows, for each fold.
_VALUES, _LEAST_ROWS = 50_000, 150


class Shuffled(NamedTuple):
    """Held-out `scores`, and for each column the `rise` in the loss and the `moved` scores when it is shuffled.

    `variance` is that of the rise, from one sample of rows to another.
    """

    rise: np.ndarray
    variance: np.ndarray
    scores: np.ndarray
    moved: np.ndarray


def shuffle_columns(function: LearnedFunction, X: Columns, targets: RowTargets, folds: int) -> Shuffled:
    """Return the effects on some of these rows, which `function` has not seen. There are so many `folds`."""
    lift, random = function.lift, np.random.default_rng(0)
    count = max(_LEAST_ROWS, _VALUES // (folds * max(lift.width, len(function.intercept))))
    chosen = random.permutation(len(X))[:count]
    rows, targets = function.encoded(X[chosen]), targets[chosen]
    effects, kernel_scores = function.effects(rows), term_scores(function.kernel_term, rows)
    of_pairs = pair_scores(function.pairs, rows.features)
    scores = kernel_scores + effects.sum(axis=1) + of_pairs
    # The rows are in a random order, so each takes the value of the one before it.
    moved = scores + (np.roll(effects, 1, axis=0) - effects).transpose(1, 0, 2)
    for column in np.unique(lift.columns[function.paired]):
        features = np.where(
            (lift.columns == column)[:, None], np.roll(rows.features, 1, axis=1), rows.features
        )
        moved[column] += pair_scores(function.pairs, features) - of_pairs
    shares = distance_shares(lift, rows.features)
    columns = np.argsort(-shares, kind="stable")[: min(MOST_KERNEL_COLUMNS, np.count_nonzero(shares))]
    if len(columns):
        unmixed, sources = lift.bend(rows.features), np.tile(lift.sources, 2)
        shuffled = np.where((sources == columns[:, None])[:, None], np.roll(unmixed, 1, axis=0), unmixed)
        lifted = lift.mix(shuffled.reshape(-1, len(sources)))
        moved[columns] += function.kernel_term.scores(lifted).reshape(-1, *scores.shape) - kernel_scores
    before = targets.derivatives(scores).loss
    rises = np.array([targets.weights * (targets.derivatives(after).loss - before) for after in moved])
    return Shuffled(rises.sum(axis=1), len(before) * rises.var(axis=1), scores, moved)


def importances(shuffles: list[Shuffled], beats_constant: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's share of the rises in the loss, and its 95% margin. A model that is no use has none."""
    rises = np.sum([shuffled.rise for shuffled in shuffles], axis=0).clip(min=0)
    margins = ndtri(0.975) * np.sqrt(np.sum([shuffled.variance for shuffled in shuffles], axis=0))
    total = rises.sum() if beats_constant and rises.any() else np.inf
    return rises / total, margins / total


def relevance(function: LearnedFunction, X: Columns) -> np.ndarray:
    """Return each column's share of the learned distance between two random rows.

    The additive terms are a kernel too, so each part counts by the variance of its scores.
    """
    rows = function.encoded(X[:: 1 + len(X) // 300])
    kernel_variance = term_scores(function.kernel_term, rows).var(axis=0).sum()
    effects = function.effects(rows)
    shares = (effects - effects[0]).var(axis=0).sum(axis=1)
    for column, half in function.halves_of_pairs(rows.features):
        shares[column] += 2 * half.var(axis=0).sum()
    shares += kernel_variance * distance_shares(function.lift, rows.features)
    return np.asarray(shares / (shares.sum() or 1))
