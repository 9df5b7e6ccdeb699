"""The rows that the fit learns from, and what their weights and repeats mean.

Equal rows are merged and their weights added, so a weight of k is k such rows. Among measurements, equal rows are
copies, which must not leak into each other's held-out scores. Where chance explains them, they are separate
observations, and the folds share them, as they share the counts of a frequency table.
"""

from dataclasses import dataclass

import numpy as np

from kerceptron._data.columns import Columns

# A number with no more values than this is no measurement.
_FEW_VALUES = 20
# Separate observations of one row are dealt out in at most this many parts.
_MOST_PARTS = 8


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """`kept` numbers the rows to fit, and `places` gives every given row's position among those.

    `groups` are numbered from 0 in a random order. `has_groups` is whether the user's groups join any rows.
    """

    kept: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    has_groups: bool
    are_observations: bool


def distinct_rows(
    X: Columns,
    y: np.ndarray,
    weights: np.ndarray | None,
    groups: np.ndarray | None,
    random: np.random.Generator,
) -> DistinctRows:
    """Merge the rows whose inputs, target and group are equal."""
    if len(X) == 1:
        raise ValueError("The learned kernel needs two rows or more, but there is only 1 sample.")
    inputs = X.row_ids()
    given = np.zeros(len(X), np.intp) if groups is None else np.unique(groups, return_inverse=True)[1]
    if groups is not None and not given.any():
        raise ValueError("groups has only one group, so no rows can be held out. Pass two or more, or None.")
    order = np.lexsort((y, inputs, given))
    differs = (np.diff(given[order]) != 0) | (np.diff(inputs[order]) != 0) | (np.diff(y[order]) != 0)
    is_first = np.append(True, differs)
    places = np.empty(len(X), np.intp)
    places[order] = is_first.cumsum() - 1
    kept, heaviest = order[is_first], 1.0 if weights is None else weights.max()
    totals = np.bincount(places, None if weights is None else weights / heaviest)

    are_observations = len(kept) == 1 or _are_observations(X[kept], inputs[kept], totals)
    if are_observations:
        if weights is not None and len(kept) == len(X) and _are_counts(weights, inputs, y):
            counts = masses = np.minimum(weights[kept], 1e12)
        else:  # Parts of one given row would leak into each other's folds.
            counts, masses = np.bincount(places), np.maximum(totals * len(X) / totals.sum(), 1e-12)
        parts = np.clip(counts, 1 + (len(kept) == 1), _MOST_PARTS).astype(int)
        # Each given row stands for one of its parts.
        turns = np.empty(len(X), np.intp)
        turns[order] = np.arange(len(X)) - np.flatnonzero(is_first)[places[order]]
        places = (parts.cumsum() - parts)[places] + turns % parts[places]
        kept, totals = np.repeat(kept, parts), np.repeat(masses / parts, parts)
    else:
        totals = np.maximum(totals / totals.mean(), 1e-12)
    numbers = np.arange(len(kept)) if groups is None else given[kept]
    has_groups = numbers.max() + 1 < len(kept)
    return DistinctRows(
        kept,
        places,
        totals,
        random.permutation(numbers.max() + 1)[numbers],
        bool(has_groups),
        are_observations,
    )


def _are_counts(weights: np.ndarray, inputs: np.ndarray, y: np.ndarray) -> bool:
    """Return whether the weights of distinct rows are those of a frequency table, and no exposures.

    They are whole, and count classes, a few values, or the only target that their inputs have.
    """
    has_outcomes = y.dtype.kind != "f" or len(np.unique(y)) <= _FEW_VALUES or inputs.max() + 1 == len(y)
    return has_outcomes and not (weights % 1).any()


def _are_observations(X: Columns, inputs: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether equal inputs are to be expected: most have several targets, or they fill a small grid."""
    targets = np.bincount(inputs)
    if weights[targets[inputs] > 1].sum() > weights.sum() / 2:
        return True
    combinations = 1
    for column in X:
        values = int(column.ranks().max()) + 1
        combinations *= values
        if combinations > 4 * len(targets) or (values > _FEW_VALUES and column.kind != "category"):
            return False
    return True
