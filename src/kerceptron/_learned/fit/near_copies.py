"""Finding the subjects of a table in which each was measured several times, though no groups were given.

Held out one by one, such rows would reward a model that memorises their subjects.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from kerceptron._data.columns import Columns

# A row's near copies are at most so many neighbours, all this many times nearer than the next one.
MOST_COPIES, GAP = 30, 10
# A few random directions keep near copies near, and a few rows tell whether most have any.
_DIRECTIONS, _TRIED_ROWS = 6, 200


def subjects_of(X: Columns, row_ids: np.ndarray) -> np.ndarray | None:
    """Return a subject for each row, or None unless most have near copies. Equal rows share their `row_ids`."""
    X = X[np.unique(row_ids, return_index=True)[1]]
    if len(X) <= 2 * MOST_COPIES:
        return None
    tree = KDTree(points := _projected(X), balanced_tree=False)
    if _near_copies(tree, points[:: 1 + len(X) // _TRIED_ROWS])[1][:, 1].mean() <= 0.5:
        return None
    neighbours, is_copy = _near_copies(tree, points)
    links = (np.ones(is_copy.sum()), (np.nonzero(is_copy)[0], neighbours[is_copy]))
    graph = sparse.coo_array(links, shape=(len(X), len(X)))
    return np.asarray(connected_components(graph, directed=False)[1][row_ids])


def _near_copies(tree: KDTree, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's neighbours, from itself on, and which of them come before a gap."""
    distances, neighbours = tree.query(points, MOST_COPIES + 2)
    is_gap = (distances[:, 1:] > GAP * distances[:, :-1]) & (distances[:, :-1] > 0)
    return neighbours[:, :-1], is_gap[:, ::-1].cumsum(axis=1)[:, ::-1] > 0


def _projected(X: Columns) -> np.ndarray:
    random, points = np.random.default_rng(0), np.zeros((_DIRECTIONS, len(X)))
    for column in X:
        if column.has_levels:
            values = random.standard_normal(len(column.levels) + 1)[column.values]
        else:
            values = np.ma.masked_invalid(column.values.astype(float))
            values /= np.abs(values.filled(0)).max() or 1  # Squares of the raw values might overflow.
            values = (values - values.mean()).filled(0)
        points += np.outer(random.standard_normal(_DIRECTIONS) / (values.std() or 1), values - values.mean())
    return points.T
