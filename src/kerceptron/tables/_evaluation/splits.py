"""Which rows of a table a report is judged on. The folds themselves are the estimators' own."""

import math
from collections.abc import Iterator

import numpy as np

from kerceptron._core.folds import FOLDS, Split, assign_folds, join_groups, make_splits, rows_will_repeat
from kerceptron._data.columns import Columns
from kerceptron._data.words import counted
from kerceptron._learned.fit.near_copies import subjects_of
from kerceptron._table_model.cells import Cells
from kerceptron._table_model.examples import Examples

MAX_CROSS_VALIDATED_ROWS = 20_000
_JUDGED_ROWS, _JUDGED_RARE_ROWS = 3000, 200
# An error in units keeps falling as rows are added, so a model of only four fifths of them would look too poor.
_REGRESSION_FOLDS = 10
_OWN_FOLDS_ROWS, _ROWS_PER_COLUMN = 1000, 40


def _value_counts(cells: Cells) -> Iterator[int]:
    if isinstance(cells, Columns):
        yield from (len(np.unique(column.values)) for column in cells)
    else:
        pairs = np.unique(np.column_stack([cells.matrix.indices, cells.matrix.data]), axis=0)
        yield from (np.unique(pairs[:, 0], return_counts=True)[1] + 1).tolist()


def choose_groups(examples: Examples, copies: np.ndarray, notices: list[str]) -> np.ndarray:
    """Return a number for each row. Rows with one number share a fold: equal rows, near copies or a `--group`."""
    cells, is_plain = examples.cells, examples.groups is None and examples.time is None
    if is_plain and isinstance(cells, Columns) and (subjects := subjects_of(cells, copies)) is not None:
        notices.append(
            f"Most rows have near copies, in {counted(int(subjects.max()) + 1, 'set')}. Each set stays on one side of "
            "a split, so the figures are for new ones."
        )
        return subjects
    rows, distinct = len(copies), int(copies.max()) + 1
    if 1 < distinct < rows and rows_will_repeat(rows, distinct, _value_counts(cells)):
        notices.append(
            f"There are only {counted(distinct, 'different row')}, which later rows will repeat, so equal rows "
            "are on both sides of a split. The figures do not hold for a new combination of values."
        )
        copies = np.arange(rows)
    elif distinct < rows / 10:
        notices.append(
            f"There are only {counted(distinct, 'different row')}. The figures are for rows "
            "unlike any in training, and the model may do much better on those that it has seen."
        )
    if examples.groups is None:
        return copies
    joined = join_groups(copies, examples.groups)
    if np.bincount(joined).max() <= max(rows / 2, np.bincount(examples.groups).max()):
        return joined
    notices.append(
        "Equal rows link most of the groups, so folds follow --group alone and may share equal rows."
    )
    return examples.groups


def _share_to_judge(strata: np.ndarray, task: str) -> float:
    """Return the share of the rows that holds enough of them, and enough of the rarer of two classes."""
    sizes = np.bincount(strata)
    rare_share = _JUDGED_RARE_ROWS / sizes.min() if task == "classify" and len(sizes) == 2 else 0
    return float(max(_JUDGED_ROWS / len(strata), rare_share))


def choose_splits(
    strata: np.ndarray, groups: np.ndarray, seed: int, sparing: str | None = None
) -> list[Split]:
    """Return every fold of a small table; one fold is evidence enough for a large one.

    `sparing` is the task of a model that is slow to fit. It gets only as many folds as its figures need.
    """
    rows, count = len(strata), _REGRESSION_FOLDS if sparing == "regress" else FOLDS
    splits = make_splits(np.arange(rows), strata, groups, count, seed)
    needed = count if rows <= MAX_CROSS_VALIDATED_ROWS else 1
    if sparing:
        needed = min(needed, math.ceil(count * _share_to_judge(strata, sparing)))
    if needed >= len(splits):
        return splits
    return sorted(splits, key=lambda split: abs(len(split[1]) - rows / count))[:needed]


def own_folds_will_do(examples: Examples, copies: np.ndarray) -> bool:
    """Whether the rows that a learned kernel holds out for itself judge it as fairly as folds of a report would.

    It learns its text features, its thresholds and its last few weights with those rows in sight. That flatters
    it on text and on few rows for each column, and it has its own way with rows that repeat.
    """
    cells, rows = examples.cells, len(copies)
    if not isinstance(cells, Columns) or "text" in cells.kinds or examples.time is not None:
        return False
    return rows >= max(_OWN_FOLDS_ROWS, _ROWS_PER_COLUMN * cells.shape[1]) and copies.max() >= 0.9 * rows


def further_splits(
    made: list[Split], strata: np.ndarray, groups: np.ndarray, seed: int, task: str
) -> list[Split]:
    """Return as many more folds as bring a learned kernel's `made` ones to about the rows that its figures need."""
    everything, held = np.arange(len(strata)), np.concatenate([test for _, test in made])
    rest, size = np.delete(everything, held), max(len(made[0][1]), len(strata) // FOLDS)
    needed = round((min(1, _share_to_judge(strata, task)) * len(strata) - len(held)) / size)
    if needed < 1:
        return []
    folds = assign_folds(strata[rest], groups[rest], max(1, round(len(rest) / size)), seed)
    chosen = np.unique(folds)[: needed if len(strata) <= MAX_CROSS_VALIDATED_ROWS else 1]
    return [(np.delete(everything, rest[folds == fold]), rest[folds == fold]) for fold in chosen]


def later_split(times: np.ndarray, groups: np.ndarray | None) -> Split | None:
    """Return the earlier rows and about the latest fifth, or None if either would be empty.

    Rows of one time stay together, and those without a time are in neither part. A later row is left
    out if its group has an earlier one.
    """
    moments, counts = np.unique(times[~np.isnan(times)], return_counts=True)
    if len(moments) < 2:
        return None
    earlier_share = np.cumsum(counts)[:-1] / counts.sum()
    last = moments[np.abs(earlier_share - (1 - 1 / FOLDS)).argmin()]
    earlier, later = np.flatnonzero(times <= last), np.flatnonzero(times > last)
    if groups is not None:
        later = later[~np.isin(groups[later], groups[earlier])]
    return (earlier, later) if len(later) else None
