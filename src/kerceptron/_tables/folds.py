"""Which rows are held out together.

A kernel model can memorise, so a row and its copies share a fold, as do the rows of one group.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

Split = tuple[np.ndarray, np.ndarray]


def number_distinct_rows(columns: list[np.ndarray]) -> np.ndarray:
    """Number the rows from 0, so that two share a number only if they are equal in every column."""
    numbers = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        levels, codes = np.unique(column, return_inverse=True)
        numbers = np.unique(numbers * len(levels) + codes, return_inverse=True)[1]
    return numbers


def number_distinct_sparse_rows(rows: sparse.csr_array) -> np.ndarray:
    """`number_distinct_rows` for rows with sorted indices and no stored zeros."""
    seen: dict[tuple[bytes, bytes], int] = {}
    spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
    keys = ((rows.indices[span].tobytes(), rows.data[span].tobytes()) for span in spans)
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def join_groups(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The finest grouping that keeps together the rows that either grouping does."""
    shift = first.max() + 1
    size = shift + second.max() + 1
    links = sparse.coo_array((np.ones(len(first)), (first, second + shift)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def assign_folds(classes: np.ndarray, groups: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Groups stay whole, and each class is spread as evenly as they allow.

    scikit-learn's StratifiedGroupKFold takes longer than the fits when nearly every row is its own group.
    """
    _, first_rows, groups, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    group_classes = classes[first_rows]
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), group_classes, -sizes))
    class_loads = [[0] * count for _ in range(classes.max() + 1)]
    loads = [0] * count
    folds = np.empty(len(sizes), dtype=np.intp)
    for group, label, size in zip(order, group_classes[order].tolist(), sizes[order].tolist(), strict=True):
        fold = folds[group] = min(zip(class_loads[label], loads, range(count), strict=True))[-1]
        class_loads[label][fold] += size
        loads[fold] += size
    return folds[groups]


def make_splits(
    rows: np.ndarray, classes: np.ndarray, groups: np.ndarray, count: int, seed: int
) -> list[Split]:
    """(training rows, held-out rows) for each of up to `count` folds of `rows`."""
    folds = assign_folds(classes[rows], groups[rows], count, seed)
    used = np.unique(folds)
    return [(rows[folds != fold], rows[folds == fold]) for fold in used] if len(used) > 1 else []
