"""The rows that the fit learns from. Repeated ones are merged, so that no row vouches for its own copy."""

import math
from dataclasses import dataclass

import numpy as np

from kerceptron._columns import Columns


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
        groups = np.arange(len(X)) if _recur(X, int(ids.max()) + 1) else ids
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


def _recur(X: Columns, distinct: int) -> bool:
    """Whether equal rows are separate observations: the columns allow so few that new rows will repeat these."""
    if distinct < 4:
        return True
    return 4 * distinct <= len(X) and math.prod(int(column.ranks().max()) + 1 for column in X) <= len(X)
