"""Which rows are held out together.

A kernel model can memorise, so a row and its copies share a fold, as do the rows of one group.
"""

import math
from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

FOLDS = 5
# A slope and a few offsets need no more, so a large table is spared most of its calibration folds.
CALIBRATION_ROWS = 8000
_FEW_VALUES = 20

Split = tuple[np.ndarray, np.ndarray]


def number_distinct_sparse_rows(rows: sparse.csr_array) -> np.ndarray:
    """Return what `number_distinct_rows` would, for rows with sorted indices and no stored zeros."""
    seen: dict[tuple[bytes, bytes], int] = {}
    spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
    keys = ((rows.indices[span].tobytes(), rows.data[span].tobytes()) for span in spans)
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def rows_will_repeat(rows: int, distinct: int, value_counts: Iterable[int]) -> bool:
    """Return whether equal rows are separate observations, which new rows will repeat, and not copies of measurements.

    `value_counts` gives each column's number of different values. It is read only if rows repeat often.
    """
    if distinct < 4 or 4 * distinct > rows:
        return distinct < 4
    counts = list(value_counts)
    are_coarse = 10 * distinct <= rows and max(counts) <= max(_FEW_VALUES, distinct / 2)
    return are_coarse or math.prod(counts) <= rows


def join_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the finest grouping that keeps together the rows that either grouping does."""
    shift = first.max() + 1
    size = shift + second.max() + 1
    links = sparse.coo_array((np.ones(len(first)), (first, second + shift)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def assign_folds(
    strata: np.ndarray, groups: np.ndarray | None, count: int, seed: int | np.random.Generator
) -> np.ndarray:
    """Return each row's fold. Groups stay whole, and each stratum (a class, say) is split as evenly as they allow.

    scikit-learn's StratifiedGroupKFold takes longer than the fits when nearly every row is its own group.
    """
    rows = np.arange(len(strata))
    _, first_rows, groups, sizes = np.unique(
        rows if groups is None else groups, return_index=True, return_inverse=True, return_counts=True
    )
    group_strata = strata[first_rows]
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), group_strata, -sizes))
    folds = np.empty(len(sizes), dtype=np.intp)
    stratum_loads, loads = np.zeros((strata.max() + 1, count), int), np.zeros(count, int)
    # The largest groups go first, each to the fold with the least of its stratum, and then with the fewest rows.
    changes = (np.diff(sizes[order]) != 0) | (np.diff(group_strata[order]) != 0)
    for alike in np.split(order, 1 + np.flatnonzero(changes)):
        size, held = sizes[alike[0]], stratum_loads[group_strata[alike[0]]]
        turns = min(len(alike), len(alike) // count + np.ptp(held) // size + 2)
        added = size * np.arange(turns)
        places = np.lexsort((np.add.outer(loads, added).ravel(), np.add.outer(held, added).ravel()))
        folds[alike] = places[: len(alike)] // turns
        gained = size * np.bincount(folds[alike], minlength=count)
        held += gained
        loads += gained
    return folds[groups]


def make_splits(
    rows: np.ndarray, strata: np.ndarray, groups: np.ndarray, count: int, seed: int
) -> list[Split]:
    """Return (training rows, held-out rows) for each of up to `count` folds of `rows`."""
    folds = assign_folds(strata[rows], groups[rows], count, seed)
    used = np.unique(folds)
    return [(rows[folds != fold], rows[folds == fold]) for fold in used] if len(used) > 1 else []


def share_of_each_class(rows: np.ndarray, labels: np.ndarray, share: float, spared: int = 0) -> np.ndarray:
    """Return, class by class, the first `share` of its `rows`, rounded up. Its last `spared` are never taken."""
    rows = rows[np.argsort(labels[rows], kind="stable")]
    _, firsts, counts = np.unique(labels[rows], return_index=True, return_counts=True)
    ends = firsts + np.minimum(np.ceil(share * counts), counts - spared)
    return rows[np.arange(len(rows)) < ends.repeat(counts)]


def calibration_plan(rows: int) -> tuple[int, int]:
    """Return into how many folds to cut this many rows for calibration, and how many of them to hold out."""
    return max(FOLDS, rows // CALIBRATION_ROWS), min(FOLDS, -(-CALIBRATION_ROWS * FOLDS // rows))


def calibration_split(labels: np.ndarray, count: int, seed: int, fold: int) -> Split:
    """Return (training rows, held-out rows) of one fold. A class's only row is never held out."""
    is_held_out = (assign_folds(labels, None, count, seed) == fold) & (np.bincount(labels)[labels] > 1)
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)
