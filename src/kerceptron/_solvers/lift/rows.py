"""The rows that the fit learns from. Repeated ones are merged, so that no row vouches for its own copy."""

from dataclasses import dataclass

import numpy as np

from kerceptron._columns import Columns
from kerceptron._solvers.folds import rows_will_repeat


@dataclass(frozen=True, eq=False)
class DistinctRows:
    """`kept` numbers one row of each set of copies, and `places` gives every row's position among those.

    `weights` are the sets' totals, with a mean of 1. `groups` are numbered from 0.
    """

    kept: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    groups: np.ndarray


def distinct_rows(
    X: Columns, y: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None
) -> DistinctRows:
    """Merge the rows whose inputs, target and group are equal. Without `groups`, equal inputs form a group."""
    if len(X) == 1:
        raise ValueError("The learned kernel needs two rows or more, but there is only 1 sample.")
    ids = X.row_ids()
    if groups is None:
        value_counts = (int(column.ranks().max()) + 1 for column in X)
        groups = np.arange(len(X)) if rows_will_repeat(len(X), int(ids.max()) + 1, value_counts) else ids
    groups = np.unique(groups, return_inverse=True)[1]
    if not groups.any():
        raise ValueError("groups has only one group, so no rows can be held out. Pass two or more, or None.")
    order = np.lexsort((y, ids, groups))
    is_first = np.append(
        True, (np.diff(groups[order]) != 0) | (np.diff(ids[order]) != 0) | (np.diff(y[order]) != 0)
    )
    places = np.empty(len(X), np.intp)
    places[order] = is_first.cumsum() - 1
    totals = np.bincount(places, None if weights is None else weights / weights.max())
    kept = order[is_first]
    return DistinctRows(kept, places, np.maximum(totals / totals.mean(), 1e-12), groups[kept])
