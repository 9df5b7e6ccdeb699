"""A learning curve: accuracy against the number of training rows."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from kerceptron._core.folds import FOLDS, make_splits, number_distinct_sparse_rows, share_of_each_class
from kerceptron._data.columns import number_distinct_rows
from kerceptron.plots import _drawing as drawing
from kerceptron.plots._drawing import Axes
from kerceptron.plots._words import words

_SHARES = (0.1, 0.2, 0.35, 0.55, 0.75, 1.0)


def held_out_splits(X: Any, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and test rows of five folds. Copies of a row share a fold, to avoid leakage."""
    codes = np.unique(y, return_inverse=True)[1]
    copies = number_distinct_sparse_rows(X) if sparse.issparse(X) else number_distinct_rows(list(X.T))
    splits = make_splits(np.arange(len(y)), codes, copies, FOLDS, 0)
    if not splits or any(len(np.unique(codes[train])) < 2 for train, _ in splits):
        raise ValueError("There are too few rows to hold some out: two classes need two different rows each.")
    return splits


def plot_learning_curve(model: Any, X: Any, y: Any, *, ax: Axes | None = None, lang: str = "en") -> Axes:
    """Fit copies of `model` on more and more rows, and draw their accuracy on those and on held-out rows.

    The lines are means over five folds, and the bands one standard deviation.
    """
    text, X, y = words(lang), check_array(X, accept_sparse="csr"), column_or_1d(y)
    check_consistent_length(X, y)
    splits = held_out_splits(X, y)
    ax = ax or drawing.new_figure(6.5, 4.5).add_subplot()
    # For each fold and share: the training rows, and the accuracy on them and on the fold.
    results = np.empty((len(splits), len(_SHARES), 3))
    for fold, (train, test) in enumerate(splits):
        shuffled = np.random.default_rng(fold).permutation(train)
        for place, share in enumerate(_SHARES):
            rows = shuffled[np.isin(shuffled, share_of_each_class(shuffled, y, share))]
            fitted = clone(model).fit(X[rows], y[rows])
            results[fold, place] = len(rows), fitted.score(X[rows], y[rows]), fitted.score(X[test], y[test])
    sizes, *means = results.mean(axis=0).T
    _, *deviations = results.std(axis=0).T
    styles = (("seen", drawing.ORANGE, "s--"), ("unseen", drawing.BLUE, "o-"))
    for mean, deviation, (name, colour, style) in zip(means, deviations, styles, strict=True):
        ax.plot(sizes, mean, style, color=colour, label=text[name])
        low, high = mean - deviation, np.minimum(1, mean + deviation)
        ax.fill_between(sizes, low, high, color=colour, alpha=0.15, linewidth=0)
    ax.set(title=text["curve"], xlabel=text["training_rows"], ylabel=text["accuracy"])
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25)
    ax.legend()
    return ax
